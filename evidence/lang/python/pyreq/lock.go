package pyreq

import (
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
	var file struct{ Default, Develop map[string]wish }
	m.Err = errors.Join(m.Err, json.Unmarshal([]byte(m.read(tree, name)), &file))
	for _, table := range []map[string]wish{file.Default, file.Develop} {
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
