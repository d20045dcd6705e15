package imports

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
)

func FuzzDependencies(f *testing.F) {
	f.Add("[project]\ndependencies = ['a[b]>=1; x']\n[dependencies]\nc = { version = '1' }\n")
	f.Add("-e git+https://example.com/a#egg=a\ninstall_requires=['b']\nimplementation 'g:a:1'\nrequire a v1.0.0\n")
	f.Add(`<dependency><groupId>g</groupId><artifactId>a</artifactId></dependency>`)
	f.Add(`{"dependencies": {"a": "1"}}`)
	f.Add("gem 'a', '~> 1' # b\ns.add_dependency(%q<c>, ['1'])\n%w[d].each { |g| gem g }")
	names := strings.Fields(`go.mod package.json deno.json Cargo.toml pom.xml build.gradle libs.versions.toml
		pyproject.toml setup.py setup.cfg Pipfile tox.ini environment.yml requirements.txt Gemfile a.gemspec`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range names {
			found := NewProject(fstest.MapFS{name: {Data: []byte(content)}}, []checkpoint.File{{Path: name}}).Declared(name)
			if !slices.IsSortedFunc(found, func(a, b lang.Dependency) int { return strings.Compare(a.Name, b.Name) }) {
				t.Errorf("%s: unsorted %v", name, found)
			}
		}
	})
}
