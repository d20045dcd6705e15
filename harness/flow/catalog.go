package flow

import (
	"gateloop/agents"
	"gateloop/internal/jsonc"
	"gateloop/trace"
)

// Catalog is what `workflow list` and `workflow validate` report.
type Catalog struct {
	SchemaVersion int       `json:"schemaVersion"`
	Valid         bool      `json:"valid"`
	Workflows     []Entry   `json:"workflows"`
	Agents        []Entry   `json:"agents"`
	Problems      []Problem `json:"problems"`
}

// Entry is a workflow or an agent.
type Entry struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	File        string `json:"file"`
	Valid       bool   `json:"valid"`
}

// Problem is one mistake in a file.
type Problem struct {
	// Severity is error or warning.
	Severity string `json:"severity"`
	File     string `json:"file"`
	Line     int    `json:"line,omitempty"`
	Message  string `json:"message"`
}

func (p Problem) String() string {
	return jsonc.Problem{File: p.File, Line: p.Line, Message: p.Severity + ": " + p.Message}.Error()
}

// Check loads the workflows that refs name. With none, it loads every workflow and every agent.
func (s *Source) Check(refs ...string) Catalog {
	c := Catalog{SchemaVersion: trace.SchemaVersion, Workflows: []Entry{}, Agents: []Entry{}, Problems: []Problem{}}
	var all agents.Problems
	if len(refs) == 0 {
		refs, all.Warnings = s.loader().List()
		library := s.Agents()
		for _, name := range library.Names() {
			agent, faults := library.Get(name)
			all.Errors = append(all.Errors, faults...)
			c.Agents = append(c.Agents, Entry{name, agent.Description, agent.File, len(faults) == 0})
		}
	}
	for _, ref := range refs {
		w, problems := s.Load(ref)
		all.Add(problems)
		entry := Entry{Name: ref, Valid: w != nil}
		if entry.File, _ = s.loader().Find(ref, "."); w != nil { // Load has said so if there is no file
			entry.Description = w.Description
		}
		c.Workflows = append(c.Workflows, entry)
	}
	for _, p := range all.Errors {
		c.Problems = append(c.Problems, Problem{"error", p.File, p.Line, p.Message})
	}
	for _, p := range all.Warnings {
		c.Problems = append(c.Problems, Problem{"warning", p.File, p.Line, p.Message})
	}
	c.Valid = len(all.Errors) == 0
	return c
}
