package pyreq

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// lockfiles has the name of each tool's lockfile.
var lockfiles = map[string]string{"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock"}

// findLock reads the lockfile beside a pyproject.toml, or that of the uv workspace around it. The lockfile decides the tool.
func (m *Manifest) findLock(tree fs.FS, dir string) {
	has := func(dir, tool string) bool {
		info, err := fs.Stat(tree, path.Join(dir, lockfiles[tool]))
		return err == nil && !info.IsDir()
	}
	for _, tool := range []string{m.Tool, "uv", "poetry", "pdm"} {
		if has(dir, tool) {
			m.readLock(tree, dir, tool)
			return
		}
	}
	for above := dir; above != "."; {
		if above = path.Dir(above); !has(above, "uv") {
			continue
		}
		root := &Manifest{}
		root.readProject(root.read(tree, path.Join(above, "pyproject.toml")))
		if root.workspace.has(strings.TrimPrefix(dir, above+"/")) {
			m.readLock(tree, above, "uv")
		}
		return
	}
}

// readLimitsBeside reads the files that no manifest names, as they are given to pip on its command line:
// constraints.txt, pylock.toml, and each *.lock that is a list of pinned requirements.
func (m *Manifest) readLimitsBeside(tree fs.FS, manifest string) {
	dir := path.Dir(manifest)
	entries, _ := fs.ReadDir(tree, dir)
	// Where lockfiles differ, the main one counts: the others add a word to its name.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return len(a.Name()) - len(b.Name()) })
	ext := path.Ext(manifest)
	isList := ext == ".txt" || ext == ".in" // other lists may be for other environments
	pinned := map[string]bool{}
	for _, entry := range entries {
		var pins []Requirement
		switch file := path.Join(dir, entry.Name()); {
		case slices.Contains(m.Files, file):
		case entry.Name() == "constraints.txt":
			m.readList(tree, file, m.read(tree, file), &m.Constraints)
		case entry.Name() == "pylock.toml":
			pins = m.readPylock(tree, file)
		case file == strings.TrimSuffix(manifest, ext)+".lock" || !isList && path.Ext(file) == ".lock":
			pins = pinsOfList(m.read(tree, file))
		}
		pins = slices.DeleteFunc(pins, func(pin Requirement) bool { return pinned[pin.Name] })
		for _, pin := range pins {
			m.Pins, pinned[pin.Name] = append(m.Pins, pin), true
		}
	}
}

// pinsOfList returns the exact versions in a requirements file. A lockfile of another format has none.
func pinsOfList(content string) (pins []Requirement) {
	new(Manifest).readList(embed.FS{}, "", content, &pins)
	return slices.DeleteFunc(pins, func(r Requirement) bool { return len(r.Ranges) == 0 || !strings.HasPrefix(r.Ranges[0], "==") })
}

func (m *Manifest) readPylock(tree fs.FS, name string) (pins []Requirement) {
	var file struct {
		Packages []struct{ Name, Version, Marker string }
	}
	m.decode(m.read(tree, name), &file)
	for _, p := range file.Packages {
		if strings.Contains(p.Marker, "extras") || strings.Contains(p.Marker, "dependency_groups") { // pip knows these in no constraint
			p.Marker = ""
		}
		if p.Version != "" {
			pins = append(pins, Requirement{Name: Normalize(p.Name), Ranges: []string{"==" + p.Version}, Marker: p.Marker})
		}
	}
	return pins
}

// Pins returns what a lockfile holds.
func Pins(tree fs.FS, lockfile string) []Requirement {
	m := &Manifest{}
	if path.Base(lockfile) == "Pipfile.lock" {
		m.readPipfileLock(tree, lockfile)
	} else {
		m.readLock(tree, path.Dir(lockfile), strings.TrimSuffix(path.Base(lockfile), ".lock"))
	}
	return m.Pins
}

func (m *Manifest) readLock(tree fs.FS, dir, tool string) {
	m.Tool, m.Lock = tool, path.Join(dir, lockfiles[tool])
	var file struct {
		Package []struct {
			Name, Version string
			Source        struct{ Registry, Git, URL, Path, Directory, Editable, Virtual string }
			// PDM's
			Git, URL, Path, Revision string
			// A package that is locked in several versions has these, by tool.
			Marker  string
			Markers json.RawMessage
			Forks   []string `json:"resolution-markers"`
		}
	}
	m.decode(m.read(tree, m.Lock), &file)
	for _, p := range file.Package {
		pin := Requirement{Name: Normalize(p.Name), Marker: p.Marker}
		_ = json.Unmarshal(p.Markers, &pin.Marker) // Poetry may have one for each group
		if len(p.Forks) > 0 {
			pin.Marker = "(" + strings.Join(p.Forks, ") or (") + ")"
		}
		if strings.Contains(pin.Marker, "extra") {
			pin.Marker = ""
		}
		s := p.Source
		if s.Editable+s.Virtual == "" { // else it is one of the tree's own projects
			pin.Ranges, pin.Source = []string{"==" + p.Version}, s.Git+s.URL+s.Path+s.Directory+p.Git+p.URL+p.Path+p.Revision
		}
		m.Pins = append(m.Pins, pin)
	}
}

func (m *Manifest) readPipfileLock(tree fs.FS, name string) {
	if _, err := fs.Stat(tree, name); err != nil {
		return
	}
	m.Lock = name
	var file struct{ Default, Develop map[string]packageSpec }
	m.Err = errors.Join(m.Err, json.Unmarshal([]byte(m.read(tree, name)), &file))
	for _, table := range []map[string]packageSpec{file.Default, file.Develop} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			m.Pins = append(m.Pins, table[name].requirement(name))
		}
	}
}

// Version returns the one version that a pin allows, or "".
func (r Requirement) Version() string {
	if len(r.Ranges) == 0 {
		return ""
	}
	return strings.TrimPrefix(r.Ranges[0], "==")
}

// Locked returns r with only the range that its pin lies in. It reports false if the lockfile has no pin that r allows.
func (m *Manifest) Locked(r Requirement) (Requirement, bool) {
	for _, pin := range m.Pins {
		if narrowed, allowed := r.At(pin.Version()); pin.Name == r.Name && allowed {
			return narrowed, true
		}
	}
	return r, r.Name == "" || r.Marker != "" // it may be for a system that the lockfile leaves out
}
