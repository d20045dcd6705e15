package javascript

import (
	"testing"
	"testing/fstest"

	"gateloop/evidence/lang/javascript/npm"
)

func TestOnlyACompilerThatWritesMakesTheBuild(t *testing.T) {
	for _, c := range []struct {
		script, options string
		want            bool
	}{
		{"tsc && node --test", `"outDir": "dist"`, true},
		{"tsc && node --test", `"noEmit": true`, false},
		{"tsc --noEmit && node --test", `"outDir": "dist"`, false},
		{"tsc -p tsconfig.build.json && node --test", `"noEmit": true`, true},
		{"tsup && node --test", `"noEmit": true`, true},
	} {
		tree := fstest.MapFS{
			"package.json":  {Data: []byte(`{"scripts": {"test": "` + c.script + `"}}`)},
			"tsconfig.json": {Data: []byte(`{"compilerOptions": {` + c.options + `}}`)},
		}
		if got := compilesBeforeTests(tree, npm.Read(tree, ".")); got != c.want {
			t.Errorf("%s with %s: got %v", c.script, c.options, got)
		}
	}
}
