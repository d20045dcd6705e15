package cmake

import (
	"gateloop/evidence/deps/toolchain"
)

var packageTools = toolchain.Tools{
	Sources:   toolchain.Sources{Generated: []string{".c", ".h"}, Native: []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp"}},
	Variables: []string{"CCACHE_DIR=$caches/ccache", "CCACHE_TEMPDIR=$temp", "CCACHE_REMOTE_STORAGE="},
	Caches:    keepCcacheSettings,
}

// keepCcacheSettings names the user's settings, which ccache would look for in the folder that has been moved.
func keepCcacheSettings(t *toolchain.Tree) error {
	for _, dir := range []string{t.UsersFolder("XDG_CONFIG_HOME", ".config") + "/ccache", t.UsersFolder("CCACHE_DIR", ".ccache")} {
		if toolchain.Exists(dir, "ccache.conf") && t.Environ.Get("CCACHE_CONFIGPATH") == "" {
			t.Set("CCACHE_CONFIGPATH", dir+"/ccache.conf") // the later goes first
		}
	}
	return nil
}
