// Package pyreq reads what a Python project asks to have installed, and spells it as the lines of a requirements file.
package pyreq

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/internal/text"
)

// Section is a part of a manifest that is installed as a whole. The zero value is the main one.
type Section struct {
	Name  string
	Extra bool // else a group
}

// Requirement is one package that a manifest asks for.
type Requirement struct {
	// Name is normalized. It is empty for a bare path or URL.
	Name   string
	Extras string // with their brackets
	// Ranges has the versions that will do, in pip's syntax. Any one of them must hold, and none means any version.
	Ranges []string
	// Place, if set, is the whole of a line that names a path or a URL, but for the marker.
	Place  string
	Marker string
	// Source, if set, describes a place that only the project's own tool can install it from.
	Source  string
	Section Section
	// Written is the name and the version as the manifest spells them. A path or a URL may give its name after "#egg=".
	Written struct{ Name, Version string }
}

// Manifest is a manifest with the files that it includes.
type Manifest struct {
	// Files has the manifest's path, and those of all that was read with it.
	Files        []string
	Requirements []Requirement
	// Constraints limit a package if something else asks for it.
	Constraints []Requirement
	// Others are not installed with the project: they are for its build, or for a tool's own environments.
	Others []Requirement
	// Options are lines that say where pip finds packages.
	Options []string
	// Hashes is set if packages must match hashes.
	Hashes bool
	// Tool is the program that the manifest is written for: uv, poetry, pdm or pipenv. It is empty for pip.
	Tool string
	// ToolSettings steer every install, and pip cannot be given them.
	ToolSettings []Setting
	// Lock is the path of Tool's lockfile, if there is one. Pins are what it holds, or else what the lockfiles that belong to no tool hold.
	Lock string
	Pins []Requirement
	// Err says why one of the files could not be read.
	Err error

	workspace uvWorkspace
}

// Setting is a part of a manifest, with a name for people.
type Setting struct{ Name, Value string }

// Read returns the manifest in file. One that does not exist asks for nothing.
func Read(tree fs.FS, file string) *Manifest {
	m := &Manifest{}
	m.parse(tree, file, m.read(tree, file))
	if m.Lock == "" {
		m.readLimitsBeside(tree, file)
	}
	return m
}

// Named returns all that one file asks for, for any purpose, without the files that it includes or its lockfile.
// In a script, any string that may be a requirement counts.
func Named(file, content string) ([]Requirement, error) {
	m := &Manifest{}
	switch path.Ext(file) {
	case ".py":
		m.readStrings(content)
	case ".yml", ".yaml": // conda's lists
		m.readList(embed.FS{}, file, strings.ReplaceAll(content, "- ", ""), &m.Others)
	default:
		m.parse(embed.FS{}, file, content) // an empty tree
	}
	return slices.Concat(m.Others, m.Constraints, m.Requirements), m.Err
}

func (m *Manifest) parse(tree fs.FS, file, content string) {
	switch path.Base(file) {
	case "pyproject.toml":
		m.readProject(content)
		m.findLock(tree, path.Dir(file))
	case "Pipfile":
		m.readPipfile(tree, file, content)
	case "setup.py":
		m.readSetupScript(content)
	case "setup.cfg", "tox.ini":
		m.readSetupConfig(content)
	default:
		m.readList(tree, file, content, &m.Requirements)
	}
}

func (m *Manifest) read(tree fs.FS, file string) string {
	m.Files = append(m.Files, file)
	data, _ := fs.ReadFile(tree, file)
	return string(text.Normalize(data))
}

type patterns struct{ requirement, separators, comment, option, quoted, anyString, egg *regexp.Regexp }

var syntax = sync.OnceValue(func() patterns {
	return patterns{
		requirement: regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(?:\(?\s*([<>=!~][^)]*)\)?|(@.*))?$`),
		separators:  regexp.MustCompile(`[-_.]+`),
		comment:     regexp.MustCompile(`(?m)(^|[ \t])#.*`),
		option:      regexp.MustCompile(`^(--[\w-]+|-\w)[=\s]*(.*)`),
		anyString:   regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`),
		egg:         regexp.MustCompile(`#egg=([\w.-]+)`),
		quoted:      regexp.MustCompile(`^\s*(?:"([^"\n]*)"|'([^'\n]*)')\s*[,:]?`),
	}
})

// Normalize returns the one spelling of a package's name.
func Normalize(name string) string {
	return strings.ToLower(syntax().separators.ReplaceAllString(name, "-"))
}

// Parse reads a requirement as PEP 508 writes it, or a path or a URL.
func Parse(line string) Requirement {
	separator := ";"
	if strings.Contains(line, "://") {
		separator = "; " // a URL may have one of its own
	}
	wanted, marker, _ := strings.Cut(line, separator)
	wanted = strings.TrimSpace(wanted)
	r := Requirement{Marker: strings.TrimSpace(marker), Place: wanted}
	parts := syntax().requirement.FindStringSubmatch(wanted)
	if parts == nil || parts[4] == "" && text.HasAnySuffix(wanted, ".whl", ".tar.gz", ".zip") {
		return atPlace(r)
	}
	r.Written.Name, r.Written.Version = parts[1], strings.TrimSpace(parts[3]+parts[4])
	if r.Name, r.Extras = Normalize(parts[1]), parts[2]; parts[4] == "" {
		r.Place = ""
	}
	if parts[3] != "" {
		r.Ranges = []string{strings.Join(strings.Fields(parts[3]), "")}
	}
	return r
}

// atPlace returns r, which names only a path or a URL, with the name that this gives.
func atPlace(r Requirement) Requirement {
	if egg := syntax().egg.FindStringSubmatch(r.Place); egg != nil {
		r.Written.Name = egg[1]
	}
	return r
}

// Line spells r for pip, with the last but n of its ranges, or else the first.
func (r Requirement) Line(n int) string {
	line := r.Place
	if line == "" {
		if line = r.Name + r.Extras; len(r.Ranges) > 0 {
			line += r.Ranges[max(len(r.Ranges)-1-n, 0)]
		}
	}
	if r.Marker != "" {
		line += " ; " + r.Marker
	}
	return line
}

// Equal reports whether both ask for the same, in whichever section.
func (r Requirement) Equal(other Requirement) bool {
	return r.Line(0) == other.Line(0) && r.Source == other.Source && slices.Equal(r.Ranges, other.Ranges)
}

func (m *Manifest) add(section Section, lines ...string) {
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" {
			r := Parse(line)
			r.Section = section
			m.Requirements = append(m.Requirements, r)
		}
	}
}

// readList reads a requirements file, and those that it includes.
func (m *Manifest) readList(tree fs.FS, file, content string, into *[]Requirement) {
	include := func(file string, into *[]Requirement) {
		if !slices.Contains(m.Files, file) {
			m.readList(tree, file, m.read(tree, file), into)
		}
	}
	content = strings.ReplaceAll(content, "\\\n", " ")
	for line := range strings.Lines(syntax().comment.ReplaceAllString(content, "")) {
		line, _, hashed := strings.Cut(strings.ReplaceAll(line, "\t", " "), " --hash")
		m.Hashes, line = m.Hashes || hashed, strings.TrimSpace(line)
		option := syntax().option.FindStringSubmatch(line)
		if option == nil {
			if line != "" {
				*into = append(*into, Parse(line))
			}
			continue
		}
		named := path.Join(path.Dir(file), strings.Trim(option[2], `"'`))
		_, err := fs.Stat(tree, named)
		inTree := err == nil && !path.IsAbs(option[2])
		switch flag := option[1]; {
		case flag == "-e" || flag == "--editable":
			*into = append(*into, atPlace(Requirement{Place: "-e " + option[2]}))
		case inTree && (flag == "-r" || flag == "--requirement"):
			include(named, into)
		case inTree && (flag == "-c" || flag == "--constraint"):
			include(named, &m.Constraints)
		default:
			m.Options = append(m.Options, line)
		}
	}
}

// readSetupScript reads the lists that are written out in a setup.py, in the call or in a variable.
func (m *Manifest) readSetupScript(script string) {
	script = syntax().comment.ReplaceAllString(script, "")
	valueOf := func(name string) string {
		for range 2 {
			at := regexp.MustCompile(`\b` + name + `\s*=\s*(?:[\[({]|(\w+))`).FindStringSubmatchIndex(script)
			if at == nil {
				break
			} else if at[2] < 0 {
				return script[at[1]:]
			}
			name = script[at[2]:at[3]]
		}
		return ""
	}
	lines, _ := leadingStrings(valueOf("install_requires"))
	m.add(Section{}, lines...)
	for rest := valueOf("extras_require"); ; {
		key, after := leadingStrings(rest)
		list, isList := strings.CutPrefix(strings.TrimSpace(after), "[")
		if len(key) != 1 || !isList {
			return
		}
		lines, after = leadingStrings(list)
		m.add(Section{key[0], true}, lines...)
		rest = strings.TrimLeft(after, "], \t\n")
	}
}

// readStrings takes each string in a script for a requirement, unless it is a key or the whole value of a keyword argument.
func (m *Manifest) readStrings(script string) {
	for _, at := range syntax().anyString.FindAllStringIndex(script, -1) {
		if !strings.HasSuffix(script[:at[0]], "=") && !strings.HasPrefix(script[at[1]:], ":") {
			m.Others = append(m.Others, Parse(script[at[0]+1:at[1]-1]))
		}
	}
}

// Mentions reports whether a string in a Python script starts with a package's name.
func Mentions(script []byte, name string) bool {
	spellings := strings.ReplaceAll(regexp.QuoteMeta(name), "-", "[-_.]")
	return regexp.MustCompile(`(?i)["']` + spellings + `[^\w.-]`).MatchString(syntax().comment.ReplaceAllString(string(script), ""))
}

func leadingStrings(code string) (found []string, rest string) {
	for {
		parts := syntax().quoted.FindStringSubmatch(code)
		if parts == nil {
			return found, code
		}
		found, code = append(found, parts[1]+parts[2]), code[len(parts[0]):]
	}
}

func (m *Manifest) readSetupConfig(config string) {
	var header, key string
	for line := range strings.Lines(syntax().comment.ReplaceAllString(config, "")) {
		if line[0] == '[' {
			header, key = strings.TrimSpace(line), ""
		} else if name, value, ok := strings.Cut(line, "="); ok && line[0] != ' ' && line[0] != '\t' {
			key, line = strings.TrimSpace(name), value
		}
		switch {
		case key == "" || text.HasAnyPrefix(strings.TrimSpace(line), "file:", "%(", ";"):
		case header == "[options]" && key == "install_requires":
			m.add(Section{}, line)
		case header == "[options.extras_require]":
			m.add(Section{key, true}, line)
		case key == "deps" || strings.Contains(header+key, "require"):
			if _, conditional, ok := strings.Cut(line, ": "); ok { // tox's "py311: name"
				line = conditional
			}
			m.Others = append(m.Others, Parse(line))
		}
	}
}
