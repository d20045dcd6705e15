package imports

import (
	"cmp"
	"encoding/xml"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/lang"
)

// A Dependency is a package that a manifest asks for.
type Dependency struct {
	Name    string // for Java, "group:artifact"
	Version string // as written; "" for any
}

// Ecosystem returns the language family whose packages a manifest declares, or "" if name is no manifest.
func Ecosystem(name string) lang.Name {
	switch base := path.Base(name); base {
	case "go.mod":
		return lang.Go
	case "package.json", "deno.json":
		return lang.JavaScript
	case "Cargo.toml":
		return lang.Rust
	case "pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml":
		return lang.Java
	case "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "noxfile.py", "environment.yml", "environment.yaml":
		return lang.Python
	}
	if ext := path.Ext(name); (ext == ".txt" || ext == ".in" || ext == ".pip") && strings.Contains(name, "requirements") {
		return lang.Python
	}
	return ""
}

// Dependencies returns what a manifest declares, sorted by name. It reports false if the file does not parse.
func Dependencies(name string, data []byte) ([]Dependency, bool) {
	versions, ok := map[string]string{}, true
	switch base := path.Base(name); Ecosystem(name) {
	case lang.Go:
		file := parseGoMod(name, data)
		if ok = file != nil; ok {
			for _, require := range file.Require {
				versions[require.Mod.Path] = require.Mod.Version
			}
		}
	case lang.JavaScript:
		var p packageJSON
		ok = readJSON(data, &p)
		if versions = p.dependencies(); base == "deno.json" {
			for key, target := range p.Imports {
				versions[strings.TrimSuffix(key, "/")] = strings.Trim(string(target), `"`)
			}
		}
	case lang.Rust:
		var file cargoFile
		ok = toml.Unmarshal(data, &file) == nil
		addTable(versions, file.all())
		if file.Workspace != nil {
			addTable(versions, file.Workspace.Dependencies)
		}
	case lang.Java:
		ok = addJava(versions, base, data)
	case lang.Python:
		ok = addPython(versions, base, data)
	}
	var dependencies []Dependency
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		dependencies = append(dependencies, Dependency{name, versions[name]})
	}
	return dependencies, ok
}

// addTable adds a TOML table from names to versions or to tables with a version.
func addTable(versions map[string]string, table map[string]any) {
	for name, value := range table {
		version, _ := value.(string)
		versions[name] = cmp.Or(version, field(value, "version"), versions[name])
	}
}

var (
	coordinates = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`["']([\w.-]+):([\w.-]+)(?::([^"'\s]*))?["']|group\s*[:=]\s*["']([\w.-]+)["'],\s*name\s*[:=]\s*["']([\w.-]+)["']`)
	})
	requirement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*((?:[<>=!~]=?|@|\()[^;#\\]*)?(?:[;#\\].*)?$`)
	})
	quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`) })
)

func addJava(versions map[string]string, base string, data []byte) bool {
	if base != "pom.xml" {
		for _, m := range coordinates().FindAllStringSubmatch(string(data), -1) {
			versions[m[1]+m[4]+":"+m[2]+m[5]] = m[3]
		}
		return true
	}
	type dependency struct {
		Group    string `xml:"groupId"`
		Artifact string `xml:"artifactId"`
		Version  string `xml:"version"`
	}
	var pom struct {
		Direct  []dependency `xml:"dependencies>dependency"`
		Managed []dependency `xml:"dependencyManagement>dependencies>dependency"`
		Profile []dependency `xml:"profiles>profile>dependencies>dependency"`
		Parent  []dependency `xml:"parent"`
	}
	// The text is already UTF-8, whatever its declaration says.
	body := string(data)
	err := xml.Unmarshal([]byte(body[max(strings.Index(body, "<project"), 0):]), &pom)
	for _, d := range slices.Concat(pom.Parent, pom.Managed, pom.Profile, pom.Direct) {
		name := strings.TrimSpace(d.Group) + ":" + strings.TrimSpace(d.Artifact)
		versions[name] = cmp.Or(strings.TrimSpace(d.Version), versions[name])
	}
	return err == nil
}

func addRequirement(versions map[string]string, line string) {
	line = strings.TrimSpace(line)
	if _, egg, ok := strings.Cut(line, "#egg="); ok {
		line, _, _ = strings.Cut(egg, "&")
	}
	if m := requirement().FindStringSubmatch(line); m != nil {
		versions[m[1]] = cmp.Or(strings.TrimSpace(m[2]), versions[m[1]])
	}
}

func addPython(versions map[string]string, base string, data []byte) bool {
	switch path.Ext(base) {
	case ".toml", "":
		var document map[string]any
		err := toml.Unmarshal(data, &document)
		addPythonTOML(versions, "", document, false)
		return err == nil
	case ".py": // A program: any string that is no keyword argument's whole value may be a requirement.
		source := string(data)
		for _, at := range quoted().FindAllStringIndex(source, -1) {
			if !strings.HasSuffix(source[:at[0]], "=") && !strings.HasPrefix(source[at[1]:], ":") {
				addRequirement(versions, source[at[0]+1:at[1]-1])
			}
		}
	case ".cfg", ".ini":
		section, inside := "", false
		for line := range strings.Lines(string(data)) {
			if line[0] == '[' {
				section, inside = line, false
			} else if key, value, ok := strings.Cut(line, "="); ok && line[0] != ' ' && line[0] != '\t' {
				inside, line = strings.Contains(section+key, "require") || strings.TrimSpace(key) == "deps", value
			}
			if _, conditional, ok := strings.Cut(line, ": "); ok { // tox's "py311: name"
				line = conditional
			}
			if inside {
				addRequirement(versions, line)
			}
		}
	default:
		for line := range strings.Lines(string(data)) {
			line, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "- "), " --")
			addRequirement(versions, line)
		}
	}
	return true
}

// addPythonTOML finds requirements by the keys that the standards, Poetry, PDM, Hatch, uv and Pipenv keep them under.
func addPythonTOML(versions map[string]string, key string, value any, inside bool) {
	lists := strings.HasSuffix(key, "dependencies") || slices.Contains([]string{"dependency-groups", "requires", "deps"}, key)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if line, ok := item.(string); ok && (inside || lists) {
				addRequirement(versions, line)
			}
		}
	case map[string]any:
		for name, inner := range value {
			if _, isGroup := inner.([]any); (lists || key == "packages" || key == "dev-packages") && !isGroup && name != "python" && name != "find" {
				addTable(versions, map[string]any{name: inner})
			} else {
				addPythonTOML(versions, name, inner, lists)
			}
		}
	}
}
