package checks

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func packageTest(script string) (fstest.MapFS, Check) {
	return fstest.MapFS{
		"package.json": {Data: fmt.Appendf(nil, `{"scripts": {"test": %q, "unit": "jest", "both": "jest", "postboth": "tsc"}}`, script)},
		"Makefile":     {Data: []byte("test: lint\n\tgo test ./...\nall: test\n\tgo vet ./...\n")},
		"all.sh":       {Data: []byte("set -e\ncd web\npytest\n")},
		"each.sh":      {Data: []byte("set -e\nfor d in a b; do pytest $d; done\n")},
		"driver.js":    {},
		"build.js":     {},
	}, newCheck(".", "npm", "test")
}

func TestEndsWithItsTests(t *testing.T) {
	for script, want := range map[string]bool{
		"jest": true, "eslint . && vitest run": true, "npm run unit": true, "cross-env A=1 vitest run": true, "c8 mocha": true,
		"make test": true, "sh all.sh": true, "node build.js && jest": true,
		"jest && tsc": false, "npm run both": false, "make all": false, "sh each.sh": false, "node driver.js": false, "node driver.js && jest": false,
		"npm-run-all jest lint": false, "turbo run test": false, "pnpm -r test": false, "sh -c 'jest && ./smoke'": false, "": false,
	} {
		if tree, c := packageTest(script); EndsWithItsTests(tree, c) != want {
			t.Errorf("want %v for %q", want, script)
		}
	}
}

func FuzzEndsWithItsTests(f *testing.F) {
	f.Add("env A=1 sh -c 'make test' && c8 npm test")
	f.Fuzz(func(_ *testing.T, script string) { EndsWithItsTests(packageTest(script)) })
}
