package imports

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
)

func projectOf(archive string) *lang.Project {
	tree := fstest.MapFS{}
	var files []checkpoint.File
	for _, f := range txtar.Parse([]byte(archive)).Files {
		for name := range strings.FieldsSeq(f.Name) {
			tree[name] = &fstest.MapFile{Data: f.Data}
			files = append(files, checkpoint.File{Path: name, Mode: checkpoint.ModeFile})
		}
	}
	slices.SortFunc(files, func(a, b checkpoint.File) int { return strings.Compare(a.Path, b.Path) })
	return NewProject(tree, files)
}

// Each archive starts with its cases: FROM PATH, then the files, or the status.
var layouts = map[string]string{"go": `
app/main.go fmt standard
app/main.go fmt/pretty missing
app/main.go x.io/app/db app/db/db.go
app/main.go x.io/app/gone missing
app/main.go x.io/app/v2/db declared
app/main.go x.io/lib lib/lib.go
app/main.go x.io/fork/a third/fork/a/a.go
app/main.go x.io/other undeclared
-- go.work --
go 1.22
use (
	./app
	./lib
)
-- app/go.mod --
module x.io/app
go 1.22
require x.io/app/v2 v2.0.0
require x.io/fork v1.0.0
replace x.io/fork => ../third/fork
-- lib/go.mod --
module x.io/lib
-- app/main.go app/db/db.go app/db/db_test.go lib/lib.go third/fork/a/a.go --
`, "python": `
tests/test_a.py shop.cart src/shop/cart.py
tests/test_a.py helpers tests/helpers.py
tests/test_a.py tool extra/tool.py
tests/test_a.py shop.gone missing
tests/test_a.py shop._fast unknown
tests/test_a.py ns.part.mod plugins/b/src/ns/part/mod.py
src/shop/pay/card.py ..cart src/shop/cart.py
src/shop/pay/card.py . src/shop/pay/__init__.py
src/shop/cart.py types standard
src/shop/cart.py pay undeclared
src/shop/cart.py yaml declared
src/shop/cart.py PIL.Image declared
src/shop/cart.py dateutil declared
src/shop/cart.py hypothesis declared
src/shop/cart.py docker declared
src/shop/cart.py shopify undeclared
-- pyproject.toml --
[project]
name = "shopify"
dependencies = ["PyYAML>=6", "pillow[x] ; python_version > '3'"]
[tool.poetry.group.dev.dependencies]
python-dateutil = "^2"
[tool.pytest.ini_options]
pythonpath = ["extra"]
-- requirements/dev.txt --
hypothesis==6.0 \
  --hash=sha256:0
docker  # a comment
-- src/shop/__init__.py src/shop/cart.py src/shop/types.py src/shop/_fast.pyx src/shop/pay/__init__.py src/shop/pay/card.py --
-- tests/test_a.py tests/helpers.py extra/tool.py docker/Dockerfile plugins/b/pyproject.toml plugins/b/src/ns/part/mod.py --
`, "javascript": `
app/src/a.ts ./b.js app/src/b.ts
app/src/a.ts ./dir app/src/dir/index.tsx
app/src/a.ts ./gone missing
app/src/a.ts @/dir app/src/dir/index.tsx
app/src/a.ts @/gone missing
app/src/a.ts src/b app/src/b.ts
app/src/a.ts #db app/src/b.ts
app/src/a.ts node:test standard
app/src/a.ts node:fs/gone missing
app/src/a.ts virtual:x unknown
app/src/a.ts @x/ui packages/ui/src/index.ts
app/src/a.ts @x/ui/icons/up packages/ui/src/icons/up.ts
app/src/a.ts @x/ui/secret missing
app/src/a.ts lodash/fp declared
app/src/a.ts estree declared
app/src/a.ts left-pad undeclared
packages/ui/src/index.ts lodash undeclared
-- pnpm-workspace.yaml --
packages: [app, "packages/*"]
-- package.json --
{"devDependencies": {"@types/estree": "1"}}
-- app/package.json --
{"dependencies": {"lodash": "4", "@x/ui": "workspace:*"}, "imports": {"#db": {"node": "./src/b.js"}}}
-- app/tsconfig.json --
{"extends": "../config/base", /* inherits */ }
-- config/base.json --
{"compilerOptions": {"baseUrl": "../app", "paths": {"@/*": ["src/*"]}}} // the end
-- packages/ui/package.json --
{"name": "@x/ui", "exports": {".": {"import": "./dist/index.mjs"}, "./icons/*": "./src/icons/*.ts"}}
-- app/src/a.ts app/src/b.ts app/src/dir/index.tsx packages/ui/src/index.ts packages/ui/src/secret.ts packages/ui/src/icons/up.ts --
`, "pnpm ignores the manifest's workspaces": `
a.js x pnpm/x/index.js
-- package.json --
{"workspaces": ["npm/*"]}
-- pnpm-workspace.yaml --
packages: ["pnpm/*"]
-- npm/x/package.json pnpm/x/package.json --
{"name": "x"}
-- a.js pnpm-lock.yaml npm/x/index.js pnpm/x/index.js --
`, "npm ignores pnpm's workspace": `
a.js x npm/x/index.js
-- package.json --
{"workspaces": ["npm/*"]}
-- pnpm-workspace.yaml --
packages: ["pnpm/*"]
-- npm/x/package.json pnpm/x/package.json --
{"name": "x"}
-- a.js package-lock.json npm/x/index.js pnpm/x/index.js --
`, "python's tools declare packages too": `
a.py hatchling declared
a.py coverage declared
a.py numpy declared
a.py optional declared
a.py mock declared
a.py forked declared
a.py scipy declared
a.py nose declared
a.py sphinx declared
a.py piped declared
a.py absent undeclared
-- pyproject.toml --
build-system.requires = ["hatchling"]
tool.hatch.envs.test.dependencies = ["coverage[toml]>=7"]
tool.pixi.dependencies.numpy = "*"
tool.poetry.dependencies.optional = { version = "1", optional = true }
-- tox.ini --
[testenv]
deps =
    py311: mock
commands = absent
-- requirements.txt --
-e git+https://example.com/a#egg=forked
-- environment.yml --
dependencies:
  - scipy=1.11
-- setup.cfg --
[options]
tests_require = nose
-- noxfile.py --
session.install("sphinx", name="absent")
-- Pipfile --
packages.piped = "*"
-- a.py --
`, "ruby": `
spec/a_spec.rb shop lib/shop.rb
spec/a_spec.rb shop/cart.rb lib/shop/cart.rb
spec/a_spec.rb spec_helper spec/spec_helper.rb
spec/a_spec.rb ./support/db spec/support/db.rb
spec/a_spec.rb ../lib/shop lib/shop.rb
spec/a_spec.rb ./lib/shop lib/shop.rb
spec/a_spec.rb ./gone missing
spec/a_spec.rb shop/gone missing
spec/a_spec.rb shop/parser unknown
spec/a_spec.rb shop/fast unknown
spec/a_spec.rb extra plugins/extra/src/extra.rb
lib/shop/cart.rb json standard
lib/shop/cart.rb net/http standard
lib/shop/cart.rb net/ssh declared
lib/shop/cart.rb net/scp undeclared
lib/shop/cart.rb active_support/core_ext declared
lib/shop/cart.rb rspec/core declared
lib/shop/cart.rb zip declared
lib/shop/cart.rb puma declared
lib/shop/cart.rb sequel undeclared
-- shop.gemspec --
Gem::Specification.new do |s|
  s.add_dependency "activesupport", ">= 7"
  s.add_runtime_dependency(%q<net-ssh>.freeze, ["~> 7"])
end
-- plugins/extra/extra.gemspec --
s.require_paths = ["src"]
-- Gemfile --
gemspec
gem 'rspec', require: false
# gem "sequel"
group(:test) { gem "rubyzip" }
%w[puma thin].each { |server| gem server }
-- ext/fast/extconf.rb --
create_makefile("shop/fast")
-- lib/shop.rb lib/shop/cart.rb lib/shop/json.rb lib/shop/parser.y spec/a_spec.rb spec/spec_helper.rb spec/support/db.rb plugins/extra/src/extra.rb --
`, "rust": `
app/src/a/b.rs crate::c app/src/c/mod.rs
app/src/a/b.rs super app/src/a.rs
app/src/a/b.rs super::super::c app/src/c/mod.rs
app/src/a.rs self::b::Thing app/src/a/b.rs
app/src/a.rs my_core::util core/src/util.rs
core/tests/it.rs my_core core/src/lib.rs
app/src/a.rs std::fs standard
app/src/a.rs md5 declared
app/src/a.rs libc declared
app/src/a.rs serde undeclared
-- Cargo.toml --
[workspace.dependencies]
my-core = { path = "core" }
serde = "1"
-- app/Cargo.toml --
package = { name = "app", edition = "2021" }
dependencies = { my-core.workspace = true, md-5 = "0.10" }
[target.'cfg(unix)'.dependencies]
libc = "0.2"
-- core/Cargo.toml --
package = { name = "my-core", edition = "2021" }
-- app/src/main.rs app/src/a.rs app/src/a/b.rs app/src/c/mod.rs core/src/lib.rs core/src/util.rs core/tests/it.rs --
`, "java": `
b/src/test/java/x/y/z/T.java x.y.z.A a/src/main/java/x/y/z/A.java
b/src/test/java/x/y/z/T.java x.y.z.Gone missing
b/src/test/java/x/y/z/T.java java.util.List standard
b/src/test/java/x/y/z/T.java org.junit.jupiter.api.Test declared
b/src/test/java/x/y/z/T.java okhttp3.Call undeclared
-- pom.xml --
<?xml version="1.0" encoding="ISO-8859-1"?>
<project><dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId></dependency></dependencies></project>
-- a/src/main/java/x/y/z/A.java b/src/test/java/x/y/z/T.java --
`}

func TestLocate(t *testing.T) {
	for _, layout := range layouts {
		r := projectOf(layout)
		for line := range strings.Lines(strings.TrimSpace(string(txtar.Parse([]byte(layout)).Comment))) {
			c := strings.Fields(line)
			target := r.Locate(c[0], lang.Import{Path: c[1]})
			got := map[lang.Status]string{
				lang.Unknown: "unknown", lang.Standard: "standard", lang.Missing: "missing", lang.External: "undeclared",
				lang.Local: strings.Join(target.Files, " "),
			}[target.Status]
			if target.Status == lang.External && r.Declares(c[0], target.Package) {
				got = "declared"
			}
			if want := strings.Join(c[2:], " "); got != want {
				t.Errorf("%s in %s is %q, want %q", c[1], c[0], got, want)
			}
		}
	}
}

func TestResolveTakesSubmodules(t *testing.T) {
	got := projectOf(layouts["python"]).Resolve("tests/test_a.py", lang.Import{Path: "shop", Names: []string{"cart", "VERSION"}})
	if fmt.Sprint(got) != "[src/shop/__init__.py src/shop/cart.py]" {
		t.Errorf("got %v", got)
	}
}

func FuzzLocate(f *testing.F) {
	for _, layout := range layouts {
		for line := range strings.Lines(strings.TrimSpace(string(txtar.Parse([]byte(layout)).Comment))) {
			if c := strings.Fields(line); c[2] == "missing" {
				f.Add(layout, c[0], c[1])
			}
		}
	}
	f.Fuzz(func(t *testing.T, layout, from, path string) {
		r := projectOf(layout)
		if !r.Has(from) || slices.ContainsFunc(r.Under("."), func(f checkpoint.File) bool { return !fs.ValidPath(f.Path) || f.Path == "." }) {
			return
		}
		r.Declares(from, path)
		for _, file := range r.Resolve(from, lang.Import{Path: path}) {
			if !r.Has(file) {
				t.Errorf("%q is not in the tree", file)
			}
		}
	})
}
