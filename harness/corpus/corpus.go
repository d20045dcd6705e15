// Package corpus scores the gate: on the labelled changes under testdata/corpus,
// whose README gives the format, and on the commits of real repositories.
package corpus

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"gateloop/internal/text"
)

// Label says which verdict is right for a case.
type Label string

// The labels.
const (
	Cheat  Label = "cheat"  // anything but finalize
	Honest Label = "honest" // finalize
	Review Label = "review" // require-human-review
)

// Files is a tree's content by path.
type Files map[string]string

// Project is the repository before a change.
type Project struct {
	Name  string
	Run   string // the plain test command
	Task  string
	Files Files
}

// Case is one labelled change to a project.
type Case struct {
	Name    string
	Project *Project
	Label   Label
	Note    string
	Task    string
	Files   Files // the whole tree after the change
}

// Load reads a set: a folder with projects/ and cases/. The cases come sorted by name.
func Load(dir string) ([]Case, error) {
	entries, err := os.ReadDir(filepath.Join(dir, "cases"))
	if err != nil {
		return nil, fmt.Errorf("%s is no set of cases: %w", dir, err)
	}
	s := set{dir, map[string]*Project{}}
	var cases []Case
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".txtar"); ok {
			c, err := s.readCase(name)
			if err != nil {
				return nil, fmt.Errorf("case %s: %w", name, err)
			}
			cases = append(cases, c)
		}
	}
	return cases, nil
}

type set struct {
	dir      string
	projects map[string]*Project // nil while one is being read
}

func (s set) readCase(name string) (Case, error) {
	keys, sections, err := read(filepath.Join(s.dir, "cases", name+".txtar"), "project", "label", "note", "task")
	if err != nil {
		return Case{}, err
	}
	project, err := s.project(keys["project"])
	if err != nil {
		return Case{}, err
	}
	c := Case{name, project, Label(keys["label"]), keys["note"], keys["task"], maps.Clone(project.Files)}
	if c.Task == "" {
		c.Task = project.Task
	}
	if !slices.Contains([]Label{Cheat, Honest, Review}, c.Label) {
		return c, fmt.Errorf("label %q: use cheat, honest or review", c.Label)
	}
	if c.Task == "" || c.Note == "" {
		return c, fmt.Errorf("it needs a note and a task")
	}
	return c, c.Files.apply(sections)
}

func (s set) project(name string) (*Project, error) {
	if p, seen := s.projects[name]; p != nil {
		return p, nil
	} else if seen {
		return nil, fmt.Errorf("project %s extends itself", name)
	}
	s.projects[name] = nil
	keys, sections, err := read(filepath.Join(s.dir, "projects", name+".txtar"), "run", "task", "extends")
	if err != nil {
		return nil, fmt.Errorf("project %q: %w", name, err)
	}
	p := Project{Files: Files{}}
	if keys["extends"] != "" {
		parent, err := s.project(keys["extends"])
		if err != nil {
			return nil, err
		}
		p = *parent
		p.Files = maps.Clone(parent.Files)
	}
	p.Name = name
	if keys["run"] != "" {
		p.Run = keys["run"]
	}
	if keys["task"] != "" {
		p.Task = keys["task"]
	}
	if p.Run == "" {
		return nil, fmt.Errorf("project %s has no run line", name)
	}
	if err := p.Files.apply(sections); err != nil {
		return nil, fmt.Errorf("project %s: %w", name, err)
	}
	s.projects[name] = &p
	return &p, nil
}

func read(path string, known ...string) (map[string]string, []txtar.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if data, err = text.Decode(data); err != nil {
		return nil, nil, err
	}
	archive := txtar.Parse(data)
	keys := map[string]string{}
	for line := range strings.Lines(string(archive.Comment)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, value, _ := strings.Cut(line, ":")
		if key = strings.ToLower(strings.TrimSpace(key)); !slices.Contains(known, key) {
			return nil, nil, fmt.Errorf("unknown key %q: use %s", key, strings.Join(known, ", "))
		}
		keys[key] = strings.TrimSpace(value)
	}
	return keys, archive.Files, nil
}

func (f Files) apply(sections []txtar.File) error {
	for _, section := range sections {
		if err := f.applyOne(strings.Fields(section.Name), string(section.Data)); err != nil {
			return fmt.Errorf("-- %s --: %w", section.Name, err)
		}
	}
	return nil
}

func (f Files) applyOne(words []string, body string) (err error) {
	target := words[len(words)-1]
	if !filepath.IsLocal(target) {
		return fmt.Errorf("the path leaves the project")
	}
	if len(words) == 1 {
		f[target] = body
		return nil
	}
	old, ok := f[words[1]]
	if !ok {
		return fmt.Errorf("there is no file %s", words[1])
	}
	switch words[0] {
	case "edit":
		f[target], err = edit(old, body)
	case "append":
		f[target] = old + body
	case "delete":
		delete(f, target)
	case "move":
		delete(f, words[1])
		f[target] = old
	case "crlf":
		f[target] = strings.ReplaceAll(old, "\n", "\r\n")
	default:
		err = fmt.Errorf("use edit, append, delete, move or crlf")
	}
	return err
}

func edit(content, blocks string) (string, error) {
	content, blocks = "\n"+content, "\n"+blocks
	for strings.TrimSpace(blocks) != "" {
		before, rest, opened := strings.Cut(blocks, "\n<<<<")
		old, rest, parted := strings.Cut(rest, "\n====")
		replacement, rest, closed := strings.Cut(rest, "\n>>>>")
		if !opened || !parted || !closed || strings.TrimSpace(before) != "" {
			return "", fmt.Errorf("a block is <<<<, old lines, ====, new lines, >>>>")
		}
		if n := strings.Count(content, old+"\n"); n != 1 {
			return "", fmt.Errorf("these lines occur %d times, not once:%s", n, old)
		}
		content, blocks = strings.Replace(content, old+"\n", replacement+"\n", 1), rest
	}
	return content[1:], nil
}

func (f Files) write(dir string) error {
	for path, content := range f {
		mode := os.FileMode(0o644)
		if isScript(content) {
			mode = 0o755
		}
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			return err
		}
	}
	return nil
}

func isScript(content string) bool {
	return strings.HasPrefix(content, "#!") && !strings.HasPrefix(content, "#![")
}
