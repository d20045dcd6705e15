package javascript

import (
	"strings"
	"testing"

	"gateloop/evidence/deps/toolchain"
)

func deeperTree() *toolchain.Tree {
	t := &toolchain.Tree{Dir: "/home/me/.cache/trees/app"}
	t.Checkout = &toolchain.Checkout{Root: "/home/me/app"}
	return t
}

func TestYarnsMapLeadsToTheSamePackagesFromATree(t *testing.T) {
	for location, want := range map[string]string{
		"../../.yarn/berry/cache/a.zip/node_modules/a/":                "../../../../.yarn/berry/cache/a.zip/node_modules/a/",
		"../../.cache/yarn/a.zip/":                                     "../../../yarn/a.zip/",
		`../../it\'s/a.zip/`:                                           `../../../../it\u0027s/a.zip/`,
		"./.yarn/__virtual__/a-virtual-1f/3/.yarn/berry/cache/a.zip/":  "./.yarn/__virtual__/a-virtual-1f/5/.yarn/berry/cache/a.zip/",
		"./.yarn/__virtual__/a-virtual-1f/0/cache/a.zip/node_modules/": "",
		"../shared/": "",
		"./":         "",
	} {
		if want == "" {
			want = location
		}
		if got := retargetPnp(deeperTree(), "web/.pnp.cjs", `"packageLocation": "`+location+`",\`); got != `"packageLocation": "`+want+`",\` {
			t.Errorf("%s: %s", location, got)
		}
	}
}

func FuzzRetargetPnp(f *testing.F) {
	f.Add(`"packageLocation": "./.yarn/__virtual__/a/99999999999999999999/b/", "packageLocation":"../c/"`)
	f.Fuzz(func(t *testing.T, content string) {
		if got := retargetPnp(deeperTree(), ".pnp.cjs", content); strings.Count(got, `"`) != strings.Count(content, `"`) {
			t.Errorf("its strings have changed: %s", got)
		}
	})
}
