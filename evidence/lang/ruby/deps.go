package ruby

import (
	"regexp"
	"strings"

	"gateloop/evidence/deps/toolchain"
)

var packageTools = toolchain.Tools{
	Ignored: toolchain.Ignored{
		Installed: []string{"*/ruby/*/specifications", "vendor/bundle/ruby/*/specifications", ".bundle/config"},
		Rewrite:   withoutLogins,
	},
	Sources:      toolchain.Sources{Scripts: []string{".rb"}},
	VersionFiles: map[string]string{".ruby-version": "RBENV_VERSION", ".ruby-gemset": ""},
	SearchPaths:  []string{"RUBYLIB"},
}

// withoutLogins keeps those of Bundler's settings that say where the gems are, and which. The rest may be logins.
func withoutLogins(_ *toolchain.Tree, file string) func(string) string {
	const kept = `(?m)^(?:---|BUNDLE_(?:PATH|PATH__SYSTEM|WITH|WITHOUT|ONLY|DEPLOYMENT|FROZEN|DISABLE_SHARED_GEMS|FORCE_RUBY_PLATFORM):.*)\r?$`
	if !strings.HasSuffix("/"+file, "/.bundle/config") {
		return nil
	}
	return func(s string) string { return strings.Join(regexp.MustCompile(kept).FindAllString(s, -1), "\n") + "\n" }
}
