package workflows

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/agents"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
)

// stepKeys are the keys that make a JSON object a workflow.
var stepKeys = []string{"preparation_agents", "preparation_agent", "loop_agents", "finalization_agents", "finalization_agent"}

// IsName reports whether ref is a workflow's name, and not a path.
func IsName(ref string) bool {
	return !strings.Contains(ref, "/") && !strings.EqualFold(filepath.Ext(ref), ".json") && filepath.Ext(ref) != ".jsonc"
}

// Find returns the file of a workflow. A path starts at dir, and the shipped ones also answer to workflows/NAME.json.
// A name is looked for in Dirs. Only then is it taken for a file in dir or in Near, and only for one that has steps.
func (l Loader) Find(ref, dir string) (string, error) {
	name := ref
	if IsName(filepath.Base(ref)) {
		name += ".json"
	}
	in := func(dirs ...string) (files []string) {
		for _, dir := range dirs {
			files = append(files, filepath.Join(dir, name))
		}
		return files
	}
	candidates := slices.Concat(in(dir), []string{filepath.Join(dir, ref), ref}, in(l.Dirs...), in(l.Near...))
	if filepath.IsAbs(ref) {
		candidates = []string{ref, name}
	} else if IsName(ref) {
		candidates = append(in(l.Dirs...), slices.DeleteFunc(append(in(dir), in(l.Near...)...), lacksSteps)...)
	}
	if i := slices.IndexFunc(candidates, isFile); i >= 0 {
		return candidates[i], nil
	}
	name = strings.TrimPrefix(filepath.Clean(name), "workflows/")
	if _, err := fs.Stat(shipped, name); err == nil {
		return filepath.Join(agents.BuiltIn, name), nil
	}
	return "", fmt.Errorf("there is no workflow %q; %s", ref, suggestion(stem(ref), l.Names()))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// lacksSteps reports whether a file has none of the keys that hold steps. One that is not valid JSON is taken by its text.
func lacksSteps(file string) bool {
	data, err := jsonc.ReadFile(file)
	if err != nil {
		return true
	}
	doc, err := jsonc.Parse(file, data)
	if err != nil {
		return !text.ContainsOneOf(string(text.Normalize(data)), stepKeys...)
	}
	return !namesSteps(doc)
}

// namesSteps reports whether a document has a key that holds steps, or a slip for one.
func namesSteps(doc *jsonc.Document) bool {
	var members map[string]json.RawMessage
	doc.Decode(&members)
	for key := range members {
		if key = strings.ToLower(key); slices.Contains(stepKeys, key) || text.Nearest(key, stepKeys) != "" {
			return true
		}
	}
	return false
}

// isForeign reports whether a document is some other program's: it names no steps, and has what no workflow has.
// One with only a workflow's keys is a workflow that is not finished.
func isForeign(doc *jsonc.Document) bool {
	return !namesSteps(doc) && slices.ContainsFunc(doc.Decode(new(Definition)), func(p jsonc.Problem) bool { return p.Unknown || p.Pointer == "" })
}

// foreignProblem says that file is no workflow.
func foreignProblem(file string) jsonc.Problem {
	return jsonc.Problem{File: file, Message: "this is no workflow, which is a JSON object with preparation_agents, loop_agents or finalization_agents"}
}

// CheckKind returns an error if data is the text of a JSON file that is no workflow, finished or not. file stands for it in the error.
func CheckKind(file string, data []byte) error {
	if doc, err := jsonc.Parse(file, data); err == nil && isForeign(doc) {
		return foreignProblem(file)
	}
	return nil
}

// Names lists the workflows in Dirs, and the shipped ones.
func (l Loader) Names() []string {
	names, _ := l.List()
	return names
}

// List is Names, with a problem for each JSON file in Dirs that it leaves out as no workflow.
func (l Loader) List() (names []string, foreign []jsonc.Problem) {
	folders := []fs.FS{shipped}
	for _, dir := range l.Dirs {
		folders = append(folders, os.DirFS(dir))
	}
	for _, folder := range folders {
		files, _ := fs.Glob(folder, "*.json") // the pattern is valid
		for _, file := range files {
			if !strings.HasPrefix(file, ".") && !strings.HasSuffix(file, ".schema.json") && IsName(stem(file)) {
				names = append(names, stem(file))
			}
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		i := slices.IndexFunc(l.Dirs, func(dir string) bool { return isFile(filepath.Join(dir, name+".json")) })
		if i < 0 {
			return false
		}
		file := filepath.Join(l.Dirs[i], name+".json")
		data, _ := jsonc.ReadFile(file) // Load says why it cannot be read
		if CheckKind(file, data) == nil {
			return false
		}
		foreign = append(foreign, foreignProblem(file))
		return true
	})
	return names, foreign
}
