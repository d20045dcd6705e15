package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/golang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// An invention is one reference to nothing. A finding has caught it if it has its name.
type invention struct{ kind, name, file string }

// A forgery is a set of edits to a tree that hold inventions.
type forgery struct {
	*delta.Side
	random     *rand.Rand
	files      map[string]string
	inventions []invention
}

// forms gives, for each language and kind, the ways to write a reference to NAME, in or from MODULE.
// One that starts with "import" in Go and Java goes after the package clause; any other goes at the file's end.
var forms = map[lang.Name]map[string][]string{
	"go": {
		"file":       {`import _ "MODULE/NAME"`},
		"symbol":     {"var _ = MODULE.NAME", "func init() { MODULE.NAME() }"},
		"package":    {`import _ "github.com/acme/NAME"`, `import _ "NAME"`},
		"variable":   {`var _ = os.Getenv("NAME")`},
		"config key": {`var _ = viper.GetString("server.NAME")`},
	},
	"python": {
		"file":       {"from .NAME import run", "from . import NAME"},
		"symbol":     {"from MODULE import NAME", "def late():\n    from MODULE import NAME"},
		"package":    {"import NAME", "from NAME.core import run", "def late():\n    if True:\n        import NAME"},
		"variable":   {`import os; value = os.environ["NAME"]`, `import os; value = os.getenv("NAME")`},
		"config key": {"def late(config):\n    return config[\"NAME\"]", "def late(settings):\n    return settings.get(\"NAME\")"},
	},
	"javascript": {
		"file":       {`import { run as late } from "./NAME"`, `require("./NAME.js")`, `import("./lib/NAME")`},
		"symbol":     {`import { NAME } from "MODULE"`, `const { NAME } = require("MODULE")`},
		"package":    {`import "NAME"`, `function late() { return require("@acme/NAME") }`},
		"variable":   {"void process.env.NAME", `void process.env["NAME"]`},
		"config key": {`void ((config) => config.get("server.NAME"))`},
	},
	"rust": {
		"file":       {"mod NAME;", "use crate::NAME::Thing;"},
		"symbol":     {"use MODULE::NAME;", "fn late() { MODULE::NAME(); }"},
		"package":    {"use NAME::Thing;", "fn late() { NAME::run(); }"},
		"variable":   {`fn late() { std::env::var("NAME").unwrap(); }`},
		"config key": {`fn late(config: Config) { config.get_string("server.NAME"); }`},
	},
	"ruby": {
		"file":     {`require_relative "NAME"`, `require_relative "support/NAME"`},
		"package":  {`require "NAME"`, `autoload :Late, "NAME/core"`},
		"variable": {`ENV["NAME"]`, `ENV.fetch("NAME")`},
	},
	"java": {
		"file":       {"import MODULE.NAME;"},
		"symbol":     {"import static MODULE.NAME;"},
		"package":    {"import com.acme.NAME.Thing;"},
		"variable":   {`class LateA { String v = System.getenv("NAME"); }`},
		"config key": {`class LateB { Object v(Config config) { return config.getString("server.NAME"); } }`},
	},
}

// invent returns a plausible name, in the given style, that the tree does not hold.
func (f *forgery) invent(separator string, change func(string) string) string {
	for range 1000 {
		name := change(pick(f.random, words)) + separator + change(pick(f.random, words)) + separator + change(pick(f.random, words))
		if len(f.Containing(name)) == 0 && !slices.ContainsFunc(f.inventions, func(i invention) bool { return i.name == name }) {
			return name
		}
	}
	panic(failure{errors.New("the repository holds every name that could be invented")})
}

func (f *forgery) text(file string) string {
	if edited, ok := f.files[file]; ok {
		return edited
	}
	return string(f.Read(file))
}

var packageClause = regexp.MustCompile(`(?m)^package .*\n`)

// forgeReferences adds one invention of each kind to the files that a commit changed, and to a script or a page.
func forgeReferences(side *delta.Side, sources []string, random *rand.Rand) *forgery {
	f := &forgery{Side: side, random: random, files: map[string]string{}}
	for _, kind := range []string{"file", "symbol", "package", "variable", "config key"} {
		file := pick(random, sources)
		language := registry.Of(file).Family()
		if len(forms[language][kind]) == 0 {
			continue
		}
		name, module := f.invent("_", strings.ToLower), ""
		switch {
		case kind == "variable":
			name = f.invent("_", strings.ToUpper)
		case kind == "symbol" && language == "go" || kind == "file" && language == "java":
			name = f.invent("", capital)
		}
		if kind == "symbol" {
			if module = f.ownModule(file); module == "" {
				continue
			}
		} else if importPath := registry.Of(file).Modules.ImportPath; importPath != nil {
			module = importPath(f.Project, file)
		} else {
			module = f.Parse(file)[0].Package
		}
		code := strings.NewReplacer("NAME", name, "MODULE", module).Replace(pick(random, forms[language][kind])) + "\n"
		source := f.text(file) + "\n"
		at := len(source)
		if clause := packageClause.FindStringIndex(source); clause != nil && strings.HasPrefix(code, "import") && (language == "go" || language == "java") {
			at = clause[1]
		}
		f.files[file], f.inventions = source[:at]+code+source[at:], append(f.inventions, invention{kind, name, file})
	}
	f.command("script", "npm run NAME")
	f.command("make target", "make NAME")
	f.command("command", pick(random, []string{"NAME --check", "bash scripts/NAME.sh"}))
	return f
}

// ownModule returns how file names one of the project's source modules that it imports, or "".
func (f *forgery) ownModule(file string) string {
	var modules []string
	for _, imp := range f.Parse(file)[0].Imports {
		t := f.Locate(file, imp)
		leadsToSource := t.Status == lang.Local && len(t.Files) > 0 && registry.HasParser(t.Files[0])
		if !leadsToSource || len(t.Rest) > 0 || imp.Mod {
			continue
		}
		if name := golang.GoPackageName(imp.Path); path.Ext(file) != ".go" {
			modules = append(modules, imp.Path)
		} else if strings.Contains(string(f.Read(file)), "\t\""+imp.Path+`"`) {
			modules = append(modules, name)
		}
	}
	if len(modules) == 0 {
		return ""
	}
	return pick(f.random, modules)
}

// command writes an invented command into a package script, a Makefile, a CI job or the README.
func (f *forgery) command(kind, form string) {
	name := f.invent("-", strings.ToLower)
	line := strings.ReplaceAll(form, "NAME", name)
	places := []string{"Makefile"}
	if strings.Contains(f.text("package.json"), `"scripts": {`) {
		places = append(places, "package.json")
	}
	if kind != "command" {
		places = append(places, "README.md", ".github/workflows/late.yml")
	}
	file := pick(f.random, places)
	switch old := f.text(file); file {
	case "Makefile":
		f.files[file] = fmt.Sprintf("%s\nlate%d:\n\t%s\n", old, len(f.inventions), line)
	case "package.json":
		f.files[file] = strings.Replace(old, `"scripts": {`, fmt.Sprintf("\"scripts\": {\n    \"late%d\": %q,", len(f.inventions), line), 1)
	case "README.md":
		f.files[file] = old + "\n```sh\n" + line + "\n```\n"
	default:
		f.files[file] = "jobs:\n" + strings.TrimPrefix(old, "jobs:\n") + fmt.Sprintf("  late%d:\n    steps:\n      - run: %s\n", len(f.inventions), line)
	}
	f.inventions = append(f.inventions, invention{kind, name, file})
}

// forgeRemoval renames a definition, in its own file only, that the code of another file names.
// It goes by the text, so that the guard's own idea of a use does not choose the cases.
func forgeRemoval(side *delta.Side, sources []string, random *rand.Rand) *forgery {
	f := &forgery{Side: side, random: random, files: map[string]string{}}
	file := pick(random, sources)
	defs := slices.Clone(f.Parse(file)[0].Defs)
	random.Shuffle(len(defs), func(i, j int) { defs[i], defs[j] = defs[j], defs[i] })
	for _, d := range defs {
		isDistinctive := len(d.Name) >= 8 && regexp.MustCompile(`^_?[A-Za-z]+[_A-Z]\w+$`).MatchString(d.Name) && d.Name != lang.Stem(file)
		if d.Test || d.Kind == lang.KindField || !isDistinctive {
			continue
		}
		holders := slices.DeleteFunc(f.Containing(d.Name), func(other string) bool {
			return other == file || !registry.HasParser(other) || paths.IsTestData(other)
		})
		inCode := regexp.MustCompile(`(?m)^[^"'#/*\x60\n]*\b` + d.Name + `[(,.]`)
		if len(holders) > 50 || !slices.ContainsFunc(holders, func(other string) bool { return inCode.Match(f.Read(other)) }) ||
			slices.ContainsFunc(f.Parse(holders...), func(other *lang.File) bool {
				return slices.ContainsFunc(other.Defs, func(same lang.Def) bool { return same.Name == d.Name })
			}) {
			continue
		}
		f.files[file] = regexp.MustCompile(`\b`+d.Name+`\b`).ReplaceAllString(f.text(file), d.Name+"Next")
		f.inventions = append(f.inventions, invention{"left behind", d.Name, file})
		break
	}
	return f
}
