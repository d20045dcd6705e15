//go:build linux && !amd64 && !arm64

package proc

// olderCalls is empty where no calls are vetted.
var olderCalls []call
