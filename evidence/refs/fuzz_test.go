package refs

import (
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
)

// FuzzCommandFiles reads one text as each kind of file that holds commands or defines them.
func FuzzCommandFiles(f *testing.F) {
	f.Add("all: a \\\n b\n\t@make x <<EOF\nEOF\nalias t := test\nRUN npm run a\n")
	f.Add("jobs:\n  a: &a\n    run: |\n      make b\n  b: *a\n")
	f.Add("```sh\n$ make a\n```\nRun `npm run b`.\n")
	f.Add(`{"scripts": {"a": "npm run b"}}`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"package.json", "Makefile", "justfile", "a.sh", "Dockerfile", "ci.yml", "README.md"} {
			tree := fstest.MapFS{name: {Data: []byte(content)}}
			c := &checker{Side: &delta.Side{Project: imports.NewProject(tree, []checkpoint.File{{Path: name}})}}
			c.runnable(name)
			for _, line := range commandReader(name)(c, name) {
				if line.number < 1 && strings.TrimSpace(line.text) != "" {
					t.Errorf("%s: %+v", name, line)
				}
			}
		}
	})
}
