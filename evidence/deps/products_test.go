package deps

import (
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestOnlyWhatASourceMakesIsStale(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{
		".gitignore": "*_gen.py\n_version.py\n*.egg-info\n*.env\nuv.lock\nnode_modules\n", "api.json": "{}", "version.json": "{}", "db/schema.prisma": "",
		"gen.py": "open('api.json'), open('version.json'), '_version.py', 'dev.env', 'uv.lock'",
	})
	gittest.Write(t, root, files{
		"api_gen.py": "", "_version.py": "", "api.egg-info/api.py": "", "dev.env": "", "uv.lock": "",
		"node_modules/api/package.json": "", "node_modules/api/api.js": "", "node_modules/.pnpm/c@1/node_modules/.prisma/client/index.js": "",
	})
	for changed, want := range map[string]string{"api.json": "api_gen.py", "db/schema.prisma": "api_gen.py node_modules/.pnpm/c@1/node_modules/.prisma"} {
		e, done := provision(t, root, files{changed: "new"}, Options{Carry: []string{"*.env"}})
		var got []string
		for _, gap := range e.Gaps {
			got = append(got, strings.Fields(gap)[0])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: gaps %q, want them for %s", changed, e.Gaps, want)
		}
		done()
	}
}

func TestAProductThatIsMadeAnewIsNoGap(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{".gitignore": "api_gen.py\n", "api.json": "{}"})
	gittest.Write(t, root, files{"api_gen.py": "old"})
	e, _ := provision(t, root, files{"api.json": "new"}, Options{})
	if e.DropRemade(); len(e.Gaps) != 1 {
		t.Fatalf("gaps %q, want one", e.Gaps)
	}
	gittest.Write(t, e.Dir, files{"api_gen.py": "new"})
	if e.DropRemade(); len(e.Gaps) != 0 {
		t.Errorf("gaps %q after the product was written", e.Gaps)
	}
}
