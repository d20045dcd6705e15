// Package npm reads package.json files and the workspaces that they form.
package npm

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"gateloop/internal/text"
)

// Package is a folder with a package.json.
type Package struct {
	Dir     string // slash-separated; "." is the tree's root
	Name    string
	Scripts map[string]string
	// Needs maps each dependency, of any kind, to the version or place asked for.
	Needs map[string]string
	// Entries are the files that importers and shells are led to, relative to the tree's root.
	Entries []string
	// Mains are the files that tools take for the package when it has no Exports, as written and with its source first.
	Mains []string
	// Exports and Imports are those fields, whose conditions nest to any depth.
	Exports json.RawMessage
	Imports map[string]json.RawMessage
	// Install is all in the manifest that decides what an install does.
	Install string

	manager, managerVersion string
	members                 []string // globs
}

// Read returns the package in dir, or nil if there is none.
func Read(tree fs.FS, dir string) *Package {
	data, err := fs.ReadFile(tree, path.Join(dir, "package.json"))
	if err != nil {
		return nil
	}
	data, _ = text.Decode(data)
	return Parse(tree, dir, data)
}

// Parse returns the package in dir whose manifest is data. Fields of the wrong type are left empty.
func Parse(tree fs.FS, dir string, data []byte) *Package {
	var file struct {
		Name, PackageManager, Source, Types, Module, Main                     string
		Scripts                                                               map[string]string
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
		Imports                                                               map[string]json.RawMessage
		Bin, Exports, Workspaces, Overrides, Resolutions, Pnpm                json.RawMessage
	}
	_ = json.Unmarshal(data, &file)
	p := &Package{Dir: dir, Name: file.Name, Scripts: file.Scripts, Needs: map[string]string{}, Exports: file.Exports, Imports: file.Imports}
	p.manager, p.managerVersion, _ = strings.Cut(file.PackageManager, "@")
	kinds := []map[string]string{file.PeerDependencies, file.OptionalDependencies, file.DevDependencies, file.Dependencies}
	for _, needs := range kinds {
		maps.Copy(p.Needs, needs)
	}
	p.Mains = slices.DeleteFunc([]string{file.Source, file.Types, file.Module, file.Main}, func(main string) bool { return main == "" })
	for _, entry := range slices.Concat([]string{file.Main, file.Module, file.Types}, stringsIn(file.Bin, file.Exports)) {
		if entry != "" {
			p.Entries = append(p.Entries, path.Join(dir, entry))
		}
	}
	if json.Unmarshal(file.Workspaces, &p.members) != nil {
		var yarn struct{ Packages []string }
		_ = json.Unmarshal(file.Workspaces, &yarn)
		p.members = yarn.Packages
	}
	// pnpm reads only its own file, and the others only the manifest. Where there are both, the project's manager decides.
	if data, err := fs.ReadFile(tree, path.Join(dir, "pnpm-workspace.yaml")); err == nil && (p.members == nil || p.ownManager(tree) == "pnpm") {
		var pnpm struct{ Packages []string }
		_ = yaml.Unmarshal(data, &pnpm)
		p.members = pnpm.Packages
	}
	install := stringsIn(file.Overrides, file.Resolutions, file.Pnpm)
	for kind, needs := range kinds {
		for name, spec := range needs {
			install = append(install, fmt.Sprint(kind, " ", name, "@", spec))
		}
	}
	slices.Sort(install)
	p.Install = strings.Join(install, "\n")
	return p
}

// stringsIn returns the strings in JSON values of any shape, keys included.
func stringsIn(values ...json.RawMessage) (found []string) {
	for _, value := range values {
		decoder := json.NewDecoder(strings.NewReader(string(value)))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if s, ok := token.(string); ok {
				found = append(found, s)
			}
		}
	}
	return found
}

// Script returns the script of that name, or "" if it is absent or only says that it is.
func (p *Package) Script(name string) string {
	script := strings.TrimSpace(p.Scripts[name])
	for step := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == '&' || r == ';' || r == '|' }) {
		if words := strings.Fields(step); len(words) > 0 && !slices.Contains([]string{"echo", "exit", "true", "false", ":"}, words[0]) {
			return script
		}
	}
	return ""
}

// Uses reports whether p depends on other.
func (p *Package) Uses(other *Package) bool {
	for name, spec := range p.Needs {
		if dir, ok := p.LocalPath(spec); ok && dir == other.Dir || name == other.Name && p != other {
			return true
		}
	}
	return false
}

// LocalPath returns the folder that a dependency such as "file:../lib" names.
func (p *Package) LocalPath(spec string) (string, bool) {
	for _, protocol := range []string{"file:", "link:", "portal:"} {
		if dir, ok := strings.CutPrefix(spec, protocol); ok {
			return path.Join(p.Dir, dir), true
		}
	}
	return "", false
}

// Root returns the package whose workspace has p as a member, or else p.
func (p *Package) Root(tree fs.FS) *Package {
	for dir := p.Dir; dir != "."; {
		dir = path.Dir(dir)
		if root := Read(tree, dir); root != nil && root.Includes(p.Dir) {
			return root
		}
	}
	return p
}

// IsWorkspace reports whether p is the root of a workspace.
func (p *Package) IsWorkspace() bool { return len(p.members) > 0 }

// Includes reports whether the package in dir is a member of p's workspace.
func (p *Package) Includes(dir string) bool {
	included := false
	for _, glob := range p.members {
		glob, negated := strings.CutPrefix(glob, "!")
		if doublestar.MatchUnvalidated(path.Join(p.Dir, glob), dir) {
			if included = true; negated {
				return false
			}
		}
	}
	return included && !strings.Contains("/"+dir+"/", "/node_modules/")
}

// Members returns the packages of p's workspace, without p, in the order of their folders.
func (p *Package) Members(tree fs.FS) (members []*Package) {
	var files []string
	for _, glob := range p.members {
		if !strings.HasPrefix(glob, "!") {
			found, _ := doublestar.Glob(tree, path.Join(p.Dir, glob, "package.json"), doublestar.WithNoFollow())
			files = append(files, found...)
		}
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if dir := path.Dir(file); dir != p.Dir && p.Includes(dir) {
			if member := Read(tree, dir); member != nil {
				members = append(members, member)
			}
		}
	}
	return members
}

// Manager returns the package manager that p is installed with: npm, pnpm, yarn or bun.
func (p *Package) Manager(tree fs.FS) string { return p.Root(tree).ownManager(tree) }

func (p *Package) ownManager(tree fs.FS) string {
	if slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, p.manager) {
		return p.manager
	}
	for _, sign := range [][2]string{
		{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"},
		{"package-lock.json", "npm"}, {"pnpm-workspace.yaml", "pnpm"},
	} {
		if _, err := fs.Stat(tree, path.Join(p.Dir, sign[0])); err == nil {
			return sign[1]
		}
	}
	return "npm"
}

// UsesModernYarn reports whether the workspace at p is for Yarn 2 or later.
func (p *Package) UsesModernYarn(tree fs.FS) bool {
	if p.manager == "yarn" {
		return !strings.HasPrefix(p.managerVersion, "1.")
	}
	lock, _ := fs.ReadFile(tree, path.Join(p.Dir, "yarn.lock"))
	_, err := fs.Stat(tree, path.Join(p.Dir, ".yarnrc.yml"))
	return strings.Contains(string(lock), "\n__metadata:") || len(lock) == 0 && err == nil
}

// Affected returns the packages that hold a changed file or depend on one that does, each after those that it uses.
// A file belongs to the innermost package around it.
func Affected(packages []*Package, changed []string) (affected []*Package) {
	byDir := map[string]*Package{}
	for _, p := range packages {
		byDir[p.Dir] = p
	}
	hit := map[*Package]bool{}
	for _, dir := range changed {
		for dir != "." && byDir[dir] == nil {
			dir = path.Dir(dir)
		}
		hit[byDir[dir]] = true
	}
	for grew := true; grew; {
		grew = false
		for _, p := range packages {
			if !hit[p] && slices.ContainsFunc(packages, func(other *Package) bool { return hit[other] && p.Uses(other) }) {
				hit[p], grew = true, true
			}
		}
	}
	var visit func(p *Package)
	visit = func(p *Package) {
		if !hit[p] {
			return
		}
		hit[p] = false
		for _, other := range packages {
			if hit[other] && p.Uses(other) {
				visit(other)
			}
		}
		affected = append(affected, p)
	}
	for _, p := range packages {
		visit(p)
	}
	return affected
}
