package agents

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/internal/jsonc"
)

//go:embed *.md
var shipped embed.FS

// BuiltIn stands for the folder of the files that Gateloop ships.
const BuiltIn = "(built in)"

// Library holds the agents that workflows can name. The case of a name's letters does not count.
type Library struct {
	agents map[string]*Agent
	// faults are the errors in each agent's file. They count only against the workflows that use it.
	faults map[string][]jsonc.Problem
	// Problems are those of the folders: skipped files, and names used twice.
	Problems Problems
}

// Load finds the agents under each folder, at any depth, and then the shipped ones.
// An agent takes the place of any that is found later under its name. A folder need not exist.
func Load(dirs ...string) *Library {
	l := newLibrary()
	for _, dir := range dirs {
		l.scan(os.DirFS(dir), dir)
	}
	l.scan(shipped, BuiltIn)
	return l
}

// LoadFrom is [Load] for one folder that is not on disk. dir is its name.
func LoadFrom(fsys fs.FS, dir string) *Library {
	l := newLibrary()
	l.scan(fsys, dir)
	l.scan(shipped, BuiltIn)
	return l
}

func newLibrary() *Library {
	return &Library{agents: map[string]*Agent{}, faults: map[string][]jsonc.Problem{}}
}

func (l *Library) scan(fsys fs.FS, dir string) {
	found := map[string]string{}
	skipped := map[string][]jsonc.Problem{}
	visit := func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(dir, name)
		hidden := name != "." && (strings.HasPrefix(path.Base(name), ".") || path.Base(name) == "node_modules")
		var data []byte
		switch {
		case err != nil:
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !strings.EqualFold(path.Ext(name), ".md"):
			return nil
		default:
			data, err = read(fsys, name)
		}
		if err != nil {
			if name != "." || !errors.Is(err, fs.ErrNotExist) {
				l.Problems.Warnings = append(l.Problems.Warnings, jsonc.Problem{File: file, Message: "skipped: " + err.Error()})
			}
			return nil
		}
		agent, problems := Parse(file, data)
		l.Problems.Warnings = append(l.Problems.Warnings, problems.Warnings...)
		if agent == nil {
			skipped[strings.ToLower(strings.TrimSuffix(path.Base(name), path.Ext(name)))] = problems.Warnings
			return nil
		}
		switch key := strings.ToLower(agent.Name); {
		case found[key] != "":
			message := fmt.Sprintf("the name %q is taken by %s; rename one", agent.Name, found[key])
			l.Problems.Errors = append(l.Problems.Errors, jsonc.Problem{File: file, Line: 1, Message: message})
		default:
			if found[key] = file; l.agents[key] == nil {
				l.agents[key] = agent
				l.faults[key] = append(l.faults[key], problems.Errors...)
			}
		}
		return nil
	}
	_ = fs.WalkDir(fsys, ".", visit) // visit keeps every error
	// A broken vera.md must not quietly give way to the shipped vera.
	for name, why := range skipped {
		if l.agents[name] == nil {
			l.faults[name] = why
		}
	}
}

func read(fsys fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(fsys, name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, jsonc.MaxSize+1))
}

// Get returns the agent of that name, or nil, and the errors in its file.
func (l *Library) Get(name string) (*Agent, []jsonc.Problem) {
	key := strings.ToLower(name)
	return l.agents[key], l.faults[key]
}

// Names returns the agents' names in order.
func (l *Library) Names() []string { return slices.Sorted(maps.Keys(l.agents)) }
