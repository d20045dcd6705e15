package python

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/python/pyreq"
	"gateloop/evidence/lang/runner"
)

// uninstalled returns the declared packages that the user's Python lacks, and whose modules the output says were not found.
func uninstalled(ctx context.Context, l toolchain.Lack) (packages []string, install runner.Command) {
	missed := regexp.MustCompile(`No module named '(\w+)`).FindAllStringSubmatch(l.Output, -1)
	if len(missed) == 0 {
		return nil, install
	}
	pythons := pythonsFor(ctx, l.View, l.Check.Argv[0], l.Check.Dir)
	if len(pythons) == 0 {
		return nil, install
	}
	python := pythons[max(withPytest(pythons, l.Check.Argv), 0)]
	installed := distributions(python.sites...)
	for _, file := range slices.DeleteFunc(slices.Clone(l.Manifests), func(file string) bool { return !isManifest(file) }) {
		m := pyreq.Read(l.FS, file)
		for _, r := range m.Requirements {
			isMissed := slices.ContainsFunc(missed, func(match []string) bool { return mayProvide(r.Name, match[1]) })
			if isMissed && installed[r.Name] == nil && !slices.Contains(packages, r.Name) {
				packages, install = append(packages, r.Name), installCommand(python, file, m, r.Section)
			}
		}
		if len(packages) > 0 {
			break
		}
	}
	return packages, install
}

// mayProvide reports whether a package is named after a module, as PyYAML is after yaml and python-dateutil after dateutil.
func mayProvide(pkg, module string) bool {
	module = pyreq.Normalize(module)
	return pkg == module || slices.Contains(strings.Split(pkg, "-"), module) || pkg == "py"+module
}

// installCommand returns what installs a section of a manifest.
func installCommand(python *interpreter, file string, m *pyreq.Manifest, section pyreq.Section) runner.Command {
	dir, name := path.Dir(file), path.Base(file)
	pip := []string{python.program, "-m", "pip", "install"}
	switch {
	case m.Tool == "uv":
		return runner.Command{Dir: dir, Argv: []string{"uv", "sync", "--all-extras", "--all-groups"}}
	case m.Tool == "poetry":
		return runner.Command{Dir: dir, Argv: []string{"poetry", "install", "--all-extras"}}
	case m.Tool == "pdm":
		return runner.Command{Dir: dir, Argv: []string{"pdm", "install", "--group", ":all"}}
	case m.Tool == "pipenv":
		return runner.Command{Dir: dir, Argv: []string{"pipenv", "install", "--dev"}}
	case !slices.Contains([]string{"pyproject.toml", "setup.py", "setup.cfg"}, name):
		return runner.Command{Dir: ".", Argv: append(pip, "-r", file)}
	case section.Extra:
		return runner.Command{Dir: dir, Argv: append(pip, "-e", ".["+section.Name+"]")}
	case section.Name != "":
		return runner.Command{Dir: dir, Argv: append(pip, "--group", section.Name)}
	}
	return runner.Command{Dir: dir, Argv: append(pip, "-e", ".")}
}
