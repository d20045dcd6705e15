// Package agents reads agent definitions: Markdown prompts with YAML frontmatter.
package agents

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateloop/evidence/paths"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
)

// Agent is one agent's definition.
type Agent struct {
	Name        string `json:"name"`
	Role        string `json:"role,omitempty"`
	Description string `json:"description,omitempty"`
	// CanComplete says whether the agent may set is_complete.
	CanComplete bool `json:"canComplete"`
	// Executor, Model and Timeout, where set, replace the workflow's. A Timeout of 0 seconds is none.
	Executor string `json:"executor,omitempty"`
	Model    string `json:"model,omitempty"`
	Timeout  *int   `json:"timeout,omitempty"`
	// Edit holds the globs of the paths that the agent may change. Nil allows all, and empty none.
	Edit   []string `json:"edit"`
	Prompt string   `json:"prompt"`
	File   string   `json:"file"`
	// Lines gives the line of each field in the file.
	Lines map[string]int `json:"-"`
}

// MayEdit reports whether the agent may change the file at path.
func (a *Agent) MayEdit(root, path string) bool {
	return a.Edit == nil || paths.Match(path, paths.From(root, a.Edit)...)
}

// Problems lists what is wrong in files. Errors keep a workflow from running; warnings do not.
type Problems struct{ Errors, Warnings []jsonc.Problem }

// Add appends those of more that p does not have yet.
func (p *Problems) Add(more Problems) {
	for _, lists := range [][2]*[]jsonc.Problem{{&p.Errors, &more.Errors}, {&p.Warnings, &more.Warnings}} {
		seen := map[string]bool{}
		*lists[0] = slices.DeleteFunc(slices.Concat(*lists[0], *lists[1]), func(problem jsonc.Problem) bool {
			repeated := seen[problem.Error()]
			seen[problem.Error()] = true
			return repeated
		})
	}
}

var (
	keys            = []string{"name", "role", "description", "can_complete", "executor", "model", "timeout", "edit"}
	completingRoles = []string{"auditor", "approver", "finalizer", "finalization"}
)

// Parse reads an agent's file. It returns no agent for a file that does not define one, and a warning says why.
func Parse(file string, data []byte) (*Agent, Problems) {
	var problems Problems
	skip := func(why string) (*Agent, Problems) {
		return nil, Problems{Warnings: []jsonc.Problem{{File: file, Line: 1, Message: "skipped: " + why}}}
	}
	if len(data) > jsonc.MaxSize {
		return skip(fmt.Sprintf("the file is larger than the limit of %d MiB", jsonc.MaxSize>>20))
	}
	data, err := text.Decode(data)
	if err != nil {
		return skip(err.Error())
	}
	fields, body, err := frontmatter(string(data))
	if err != nil {
		return skip(err.Error())
	}
	a := &Agent{Prompt: body, File: file, Lines: map[string]int{}}
	for _, f := range fields {
		if !slices.Contains(keys, f.key) {
			if near := text.Nearest(f.key, keys); near != "" {
				message := fmt.Sprintf("the field %q means nothing to Gateloop; did you mean %q?", f.key, near)
				problems.Warnings = append(problems.Warnings, jsonc.Problem{File: file, Line: f.line, Message: message})
			}
			continue
		}
		err := a.set(f)
		if a.Lines[f.key] > 0 {
			err = errors.New("is given twice; keep one")
		}
		if err != nil {
			problems.Errors = append(problems.Errors, jsonc.Problem{File: file, Line: f.line, Message: f.key + " " + err.Error()})
		}
		a.Lines[f.key] = f.line
	}
	if a.Name == "" {
		return skip("its frontmatter has no name")
	}
	if a.Lines["can_complete"] == 0 {
		a.CanComplete = slices.Contains(completingRoles, strings.ToLower(a.Role))
	}
	return a, problems
}

func (a *Agent) set(f field) (err error) {
	switch value := f.text(); f.key {
	case "name":
		a.Name = value
	case "role":
		a.Role = value
	case "description":
		a.Description = value
	case "executor":
		a.Executor = value
	case "model":
		a.Model = value
	case "can_complete":
		yes, known := Boolean(value)
		if a.CanComplete = yes; !known && value != "" {
			return fmt.Errorf("must be true or false, not %q", value)
		}
	case "timeout":
		if value != "" {
			a.Timeout, err = seconds(value)
		}
	case "edit":
		a.Edit, err = globs(f.list())
	}
	return err
}

// Boolean reads a yes or a no, as people and models spell them.
func Boolean(s string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func seconds(s string) (*int, error) {
	spelt := strings.ReplaceAll(s, " ", "")
	if _, err := strconv.ParseFloat(spelt, 64); err == nil {
		spelt += "s"
	}
	d, err := time.ParseDuration(spelt)
	if err != nil || d < 0 || d%time.Second != 0 {
		return nil, fmt.Errorf("must be whole seconds, or a time such as 10m, not %q", s)
	}
	return new(int(d / time.Second)), nil
}

func globs(items []string) ([]string, error) {
	if len(items) == 1 {
		switch yes, known := Boolean(items[0]); {
		case yes || strings.EqualFold(items[0], "all"):
			return nil, nil
		case known || strings.EqualFold(items[0], "none"):
			return []string{}, nil
		}
	}
	for _, glob := range items {
		if err := paths.CheckGlob("", glob); err != nil {
			return []string{}, fmt.Errorf("takes globs, or none: %w", err)
		}
	}
	return append([]string{}, items...), nil
}
