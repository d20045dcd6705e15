package deps

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/trace/text"
)

// installChanged gives a change of dependencies its own install, over the tree's copies.
// Go, Cargo, Maven and Gradle fetch as they build.
func (e *Env) installChanged(ctx context.Context) error {
	if e.req.Agent || e.req.Setup != "" || !e.layout.python && len(e.layout.dirs("package.json")) == 0 {
		return nil
	}
	changed, err := e.changes(ctx)
	var done []string
	for _, file := range changed {
		var argv []string
		var dir string
		switch {
		case paths.IsVendored(file) || paths.IsTestData(file):
		case isPythonManifest(file):
			argv, dir = e.pythonInstall(ctx, file)
		case slices.Contains([]string{"package.json", "pnpm-workspace.yaml"}, path.Base(file)), path.Base(paths.ManifestOf(file)) == "package.json":
			argv, dir = e.nodeInstall(ctx, file)
		}
		if step := dir + "\x00" + proc.Join(argv); argv != nil && !slices.Contains(done, step) {
			if done = append(done, step); !e.attempt(ctx, argv, dir) {
				e.gap("%s changes the dependencies, but `%s` failed, so the checks ran with the old ones", file, proc.Join(argv))
			}
		}
	}
	return err
}

func isPythonManifest(p string) bool {
	return paths.IsManifest(p) && (slices.Contains([]string{".py", ".cfg", ".txt", ".in"}, path.Ext(p)) ||
		path.Base(p) == "pyproject.toml" || path.Base(p) == "Pipfile")
}

// pythonInstall returns the install that a change to this manifest calls for, if any.
func (e *Env) pythonInstall(ctx context.Context, file string) (argv []string, dir string) {
	old := requirements(e.req.Repo.FS(ctx, e.req.Base), file)
	added := slices.DeleteFunc(requirements(e.tree, file), func(r string) bool { return slices.Contains(old, r) })
	if len(added) == 0 {
		return nil, ""
	}
	dir = path.Dir(file)
	argv = []string{"python3", "-m", "pip", "install", "--disable-pip-version-check", "--no-input"}
	if pythons := e.req.Installed.pythons(ctx, e.found, "", dir); len(pythons) > 0 && !pythons[0].has("pip") {
		argv = []string{"uv", "pip", "install"}
	}
	return append(append(argv, "--"), added...), dir
}

var requirementLists = sync.OnceValues(func() (script, settings *regexp.Regexp) {
	return regexp.MustCompile(`(?s)install_requires\s*=\s*\[(.*?)["',\s]\]`), regexp.MustCompile(`(?m)^install_requires\s*=(.*(?:\n[ \t]+.*)*)`)
})

// requirements returns what a Python manifest asks for, in the syntax of pip.
func requirements(tree fs.FS, file string) (found []string) {
	data, _ := fs.ReadFile(tree, file)
	data, _ = text.Decode(data)
	script, settings := requirementLists()
	var lines []string
	switch path.Base(file) {
	case "pyproject.toml", "Pipfile":
		return tomlRequirements(data)
	case "setup.py":
		if m := script.FindSubmatch(data); m != nil {
			for i, quoted := range strings.Split(strings.ReplaceAll(string(m[1]), "'", `"`), `"`) {
				if i%2 == 1 {
					lines = append(lines, strings.Split(quoted, ";")[0])
				}
			}
		}
	case "setup.cfg":
		if m := settings.FindSubmatch(data); m != nil {
			lines = strings.Split(string(m[1]), "\n")
		}
	default:
		lines = strings.Split(string(data), "\n")
	}
	for _, line := range lines {
		line, _, _ = strings.Cut(" "+line, " #")
		line, _, _ = strings.Cut(line, " --hash")
		if line = strings.Trim(line, " \t\\"); line != "" && line[0] != '-' {
			found = append(found, line)
		}
	}
	return found
}

func tomlRequirements(data []byte) []string {
	type table = map[string]any // a version, or a table with one
	var file struct {
		Project struct {
			Dependencies []string
			Optional     map[string][]string `toml:"optional-dependencies"`
		}
		Groups map[string][]any `toml:"dependency-groups"`
		Tool   struct {
			Poetry struct {
				Dependencies table
				Group        map[string]struct{ Dependencies table }
			}
		}
		Packages    table
		DevPackages table `toml:"dev-packages"`
	}
	_ = toml.Unmarshal(data, &file)
	found := slices.Concat(file.Project.Dependencies, slices.Concat(slices.Collect(maps.Values(file.Project.Optional))...))
	for _, member := range slices.Concat(slices.Collect(maps.Values(file.Groups))...) {
		if requirement, ok := member.(string); ok {
			found = append(found, requirement)
		}
	}
	tables := []table{file.Tool.Poetry.Dependencies, file.Packages, file.DevPackages}
	for _, group := range file.Tool.Poetry.Group {
		tables = append(tables, group.Dependencies)
	}
	for _, t := range tables {
		for name, value := range t {
			if details, ok := value.(table); ok {
				value = details["version"]
			}
			if version, ok := value.(string); ok && name != "python" {
				found = append(found, name+pipVersion(version))
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// pipVersion spells a version of Poetry's or Pipenv's for pip. Of a caret or tilde range it keeps the lower bound.
func pipVersion(version string) string {
	switch {
	case version == "" || version == "*":
		return ""
	case version[0] == '^' || version[0] == '~' && !strings.HasPrefix(version, "~="):
		return ">=" + version[1:]
	case version[0] >= '0' && version[0] <= '9':
		return "==" + version
	}
	return version
}
