package workflows

import (
	"cmp"
	"embed"
	"fmt"
	"path/filepath"
	"strings"

	"gateloop/agents"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
)

//go:embed *.json
var shipped embed.FS

const (
	defaultMaxLoops = 10
	// maxSlots bounds a workflow with its sub-workflows spelt out, which can double at each level.
	maxSlots   = 1000
	maxNesting = 16
)

// Loader finds and checks workflows.
type Loader struct {
	// Dirs are the folders for workflows, which are searched in order before the shipped ones.
	Dirs []string
	// Near are folders that may have a workflow among other files.
	Near   []string
	Agents *agents.Library
	// MaxLoops is for workflows that give none. 0 stands for 10.
	MaxLoops int
}

// Load reads the workflow that ref names, by path or by name, with its agents and sub-workflows.
// It reports every problem that it finds, and returns no workflow if one is an error.
func (l Loader) Load(ref string) (*Workflow, agents.Problems) {
	file, err := l.Find(ref, ".")
	if err != nil {
		var problems agents.Problems
		problems.Add(l.Agents.Problems)
		problems.Errors = append(problems.Errors, jsonc.Problem{File: ref, Message: err.Error()})
		return nil, problems
	}
	return l.Read(file, nil)
}

// Read is Load for a file that Find has named. unsaved, unless it is nil, stands in for that file's text.
func (l Loader) Read(file string, unsaved []byte) (w *Workflow, problems agents.Problems) {
	r := &resolver{Loader: l, unsaved: unsaved}
	r.problems.Add(l.Agents.Problems)
	w = r.workflow(file)
	if problems.Add(r.problems); len(problems.Errors) > 0 {
		return nil, problems
	}
	return w, problems
}

func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

func suggestion(name string, names []string) string {
	if near := text.Nearest(name, names); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "there are " + text.Clip(strings.Join(names, ", "), 400)
}

// Text returns the content of a file that Find has named.
func Text(file string) ([]byte, error) {
	if name, ok := strings.CutPrefix(file, agents.BuiltIn+"/"); ok {
		return shipped.ReadFile(name)
	}
	return jsonc.ReadFile(file)
}

func (r *resolver) read(file string) (doc *jsonc.Document, err error) {
	data := r.unsaved
	if r.unsaved = nil; data == nil {
		if data, err = Text(file); err != nil {
			return nil, err
		}
	}
	return jsonc.Parse(file, data)
}

// identity is the same for every path to one file.
func identity(file string) string {
	resolved, _ := filepath.EvalSymlinks(file) // a shipped file is not on disk
	absolute, _ := filepath.Abs(cmp.Or(resolved, file))
	return absolute
}
