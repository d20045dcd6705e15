package harness

import (
	"runtime/debug"
	"sync"
)

// version is set by the linker in a release.
var version string

// Version returns Gateloop's version: the release's, else what the Go toolchain stamped.
var Version = sync.OnceValue(func() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
