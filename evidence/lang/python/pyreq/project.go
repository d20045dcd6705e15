package pyreq

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
)

// decode reads TOML by way of JSON, whose decoder lets a value have several forms.
func (m *Manifest) decode(content string, into any) (document map[string]any) {
	err := toml.Unmarshal([]byte(content), &document)
	if err == nil {
		data, _ := json.Marshal(document)
		err = json.Unmarshal(data, into)
	}
	m.Err = errors.Join(m.Err, err)
	return document
}

// packageSpec is how Poetry and Pipenv ask for a package.
type packageSpec struct {
	Version, Python, Platform, Markers       string
	SysPlatform                              string `json:"sys_platform"`
	Extras                                   []string
	Git, Branch, Tag, Rev, Ref, Subdirectory string
	Path, File, URL                          string
	Source, Index                            string
	Optional                                 bool
}

// packageSpecs is a version, a table, or a list of tables.
type packageSpecs []packageSpec

func (w *packageSpecs) UnmarshalJSON(data []byte) error {
	*w = packageSpecs{{}}
	switch data[0] {
	case '"':
		return json.Unmarshal(data, &(*w)[0].Version)
	case '{':
		return json.Unmarshal(data, &(*w)[0])
	}
	return json.Unmarshal(data, (*[]packageSpec)(w))
}

func (w packageSpec) requirement(name string) Requirement {
	r := Requirement{Name: Normalize(name), Ranges: poetryRanges(w.Version), Source: cmp.Or(w.Source, w.Index)}
	r.Written.Name, r.Written.Version = name, w.Version
	if len(w.Extras) > 0 {
		r.Extras = "[" + strings.Join(w.Extras, ",") + "]"
	}
	switch place := cmp.Or(w.URL, w.File, w.Path); {
	case w.Git != "":
		url := strings.TrimPrefix(w.Git, "git+")
		if !strings.Contains(url, "://") {
			url = "ssh://" + strings.Replace(url, ":", "/", 1)
		}
		r.Place = strings.TrimSuffix(name+r.Extras+" @ git+"+url+"@"+cmp.Or(w.Rev, w.Ref, w.Tag, w.Branch), "@")
		if w.Subdirectory != "" {
			r.Place += "#subdirectory=" + w.Subdirectory
		}
	case strings.Contains(place, "://"):
		r.Place = name + r.Extras + " @ " + place
	case strings.HasPrefix(place, "/"):
		r.Place = place + r.Extras
	case place != "":
		r.Place = "./" + place + r.Extras
	}
	markers := []string{w.Markers, pythonMarker(w.Python)}
	if w.Platform != "" {
		markers = append(markers, fmt.Sprintf("sys_platform == %q", w.Platform))
	}
	if w.SysPlatform != "" {
		markers = append(markers, "sys_platform "+w.SysPlatform)
	}
	if markers = slices.DeleteFunc(markers, func(s string) bool { return s == "" }); len(markers) > 0 {
		r.Marker = "(" + strings.Join(markers, ") and (") + ")"
	}
	return r
}

// addSpecs adds a table of packages. An optional one goes into each of the extras that lists it.
func (m *Manifest) addSpecs(section Section, table map[string]packageSpecs, extras map[string][]string) {
	for name, alternatives := range table {
		for _, w := range alternatives {
			r := w.requirement(name)
			if r.Section = section; !w.Optional && name != "python" {
				m.Requirements = append(m.Requirements, r)
			} else if w.Optional {
				m.Others = append(m.Others, r)
			}
			for extra, members := range extras {
				if w.Optional && slices.ContainsFunc(members, func(member string) bool { return Parse(member).Name == r.Name }) {
					r.Section = Section{extra, true}
					m.Requirements = append(m.Requirements, r)
				}
			}
		}
	}
}

type index struct{ Name, URL string }

func (i index) isPrivate() bool {
	return i.URL != "" && !strings.Contains(i.URL, "//pypi.org/") && !strings.Contains(i.URL, "//pypi.python.org/")
}

// setIndexes notes the indexes other than the public one.
func (m *Manifest) setIndexes(indexes []index) {
	for _, i := range indexes {
		if i.isPrivate() {
			m.ToolSettings = append(m.ToolSettings, Setting{"the index " + i.Name, i.URL})
		}
	}
}

type uvSettings struct {
	Dev         []string `json:"dev-dependencies"`
	Constraints []string `json:"constraint-dependencies"`
	Sources     map[string]json.RawMessage
	Workspace   uvWorkspace
}

// uvWorkspace has globs of the folders whose projects share a lockfile.
type uvWorkspace struct{ Members, Exclude []string }

func (w uvWorkspace) has(dir string) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(path.Clean(glob), dir) }
	return slices.ContainsFunc(w.Members, matches) && !slices.ContainsFunc(w.Exclude, matches)
}

type poetrySettings struct {
	Dependencies map[string]packageSpecs
	Dev          map[string]packageSpecs `json:"dev-dependencies"`
	Group        map[string]struct{ Dependencies map[string]packageSpecs }
	Extras       map[string][]string
	Source       []index
}

type pdmSettings struct {
	Dev        map[string][]string `json:"dev-dependencies"`
	Source     []index
	Resolution json.RawMessage
}

func (m *Manifest) readProject(content string) {
	var file struct {
		Project struct {
			Name         string
			Dependencies []string
			Optional     map[string][]string `json:"optional-dependencies"`
		}
		Groups map[string][]any `json:"dependency-groups"` // a member may be a table that includes another group
		Tool   struct {
			UV     json.RawMessage
			Poetry *poetrySettings
			PDM    *pdmSettings
		}
	}
	document := m.decode(content, &file)
	m.readOtherTools("build-system", document["build-system"], false)
	m.readOtherTools("tool", document["tool"], false)
	m.add(Section{}, file.Project.Dependencies...)
	for name, lines := range file.Project.Optional {
		m.add(Section{name, true}, lines...)
	}
	for name, members := range file.Groups {
		for _, member := range members {
			if line, ok := member.(string); ok {
				m.add(Section{Name: name}, line)
			}
		}
	}
	if pdm := file.Tool.PDM; pdm != nil {
		m.Tool = "pdm"
		m.setIndexes(pdm.Source)
		if pdm.Resolution != nil {
			m.ToolSettings = append(m.ToolSettings, Setting{"tool.pdm.resolution", string(pdm.Resolution)})
		}
		for name, lines := range pdm.Dev {
			m.add(Section{Name: name}, lines...)
		}
	}
	if poetry := file.Tool.Poetry; poetry != nil {
		m.Tool = "poetry"
		m.setIndexes(poetry.Source)
		m.addSpecs(Section{}, poetry.Dependencies, poetry.Extras)
		m.addSpecs(Section{Name: "dev"}, poetry.Dev, nil)
		for name, group := range poetry.Group {
			m.addSpecs(Section{Name: name}, group.Dependencies, nil)
		}
	}
	if file.Tool.UV != nil {
		m.readUVSettings(file.Tool.UV)
	}
	// An extra may ask for other extras of its own project, which is the tree.
	m.Requirements = slices.DeleteFunc(m.Requirements, func(r Requirement) bool { return r.Name != "" && r.Name == Normalize(file.Project.Name) })
	m.sort()
}

// readOtherTools finds requirements under the keys that build back ends, Hatch, tox, Pixi and their like keep them under.
func (m *Manifest) readOtherTools(key string, value any, inList bool) {
	isList := strings.HasSuffix(key, "dependencies") || key == "requires" || key == "deps"
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if line, ok := item.(string); ok && (inList || isList) {
				m.Others = append(m.Others, Parse(line))
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			_, isGroup := value[name].([]any)
			if version, _ := value[name].(string); isList && !isGroup && name != "python" {
				m.Others = append(m.Others, packageSpec{Version: version}.requirement(name))
			} else if name != "poetry" && name != "pdm" {
				m.readOtherTools(name, value[name], isList)
			}
		}
	}
}

func (m *Manifest) readUVSettings(table json.RawMessage) {
	var uv uvSettings
	var all map[string]json.RawMessage
	m.Err = errors.Join(m.Err, json.Unmarshal(table, &uv), json.Unmarshal(table, &all))
	m.Tool, m.workspace = "uv", uv.Workspace
	m.add(Section{Name: "dev"}, uv.Dev...)
	for _, line := range uv.Constraints {
		m.Constraints = append(m.Constraints, Parse(line))
	}
	for _, key := range []string{"index", "index-url", "extra-index-url", "find-links", "no-index", "override-dependencies", "exclude-newer", "resolution"} {
		if all[key] != nil {
			m.ToolSettings = append(m.ToolSettings, Setting{"tool.uv." + key, string(all[key])})
		}
	}
	for name, source := range uv.Sources {
		for i, r := range m.Requirements {
			if r.Name == Normalize(name) {
				m.Requirements[i].Source = string(source)
			}
		}
	}
}

func (m *Manifest) readPipfile(tree fs.FS, name, content string) {
	var file struct {
		Source   []index
		Packages map[string]packageSpecs
		Dev      map[string]packageSpecs `json:"dev-packages"`
	}
	m.decode(content, &file)
	m.Tool = "pipenv"
	m.addSpecs(Section{}, file.Packages, nil)
	m.addSpecs(Section{Name: "dev"}, file.Dev, nil)
	m.sort()
	m.readPipfileLock(tree, name+".lock")
	// Packages come from the first index, unless they name another.
	first := append(file.Source, index{Name: "pypi"})[0]
	if first.isPrivate() {
		m.Options = []string{"--index-url " + first.URL}
	}
	for _, list := range [][]Requirement{m.Requirements, m.Pins} {
		for i := range list {
			if list[i].Source == first.Name {
				list[i].Source = ""
			}
		}
	}
}

// sort undoes the order of maps.
func (m *Manifest) sort() {
	slices.SortFunc(m.Requirements, func(a, b Requirement) int {
		return cmp.Or(strings.Compare(a.Section.Name, b.Section.Name), strings.Compare(a.Line(0), b.Line(0)))
	})
}
