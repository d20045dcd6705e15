//go:build !linux

package checkpoint

func keepsFolderTimes(int) bool { return false }
