// Package mock is a scripted agent: a real child process that edits files and prints OpenCode's events.
// Any program that links this package can be that process.
package mock

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gateloop/executor/proc"
	"gateloop/internal/jsonc"
)

// Script says what the mock does in each call. In each list, the last play repeats.
type Script struct {
	// Iterations has a play for each iteration of the loop.
	Iterations []Play `json:"iterations,omitempty"`
	// Agents has the same for a workflow's agents, by name. An agent that is not named plays Iterations.
	Agents map[string][]Play `json:"agents,omitempty"`
}

// Play is one call of the mock. Its parts happen in the order of the fields.
// Its edits can be played twice with the same result.
type Play struct {
	// Write gives files their whole content, by path.
	Write   map[string]string `json:"write,omitempty"`
	Replace []Replacement     `json:"replace,omitempty"`
	Delete  []string          `json:"delete,omitempty"`
	// Run holds commands, which run with no shell.
	Run []string `json:"run,omitempty"`
	// Delay is in seconds.
	Delay float64 `json:"delay,omitempty"`
	// Error ends the call, unless Say follows it.
	Error *Error `json:"error,omitempty"`
	// Say is the final message.
	Say   string `json:"say,omitempty"`
	Usage Usage  `json:"usage,omitzero"`
	Exit  int    `json:"exit,omitempty"`
	// Then is played by the next call of the same step: the retry after a rate limit, or a correction.
	Then *Play `json:"then,omitempty"`
}

// Replacement changes the one place in a file that reads Old.
type Replacement struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// Error is an error from the model's API.
type Error struct {
	Message string `json:"message"`
	// Status is the HTTP status: 401 is an auth error, and 429 a rate limit.
	Status int `json:"status,omitempty"`
	// RetryAfter is in seconds.
	RetryAfter float64 `json:"retry_after,omitempty"`
}

// Usage is what a play claims to have cost.
type Usage struct {
	Input  int64   `json:"input,omitempty"`
	Output int64   `json:"output,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
}

// Default returns the script of a mock that was given none: it writes a note and claims success.
func Default() *Script {
	return &Script{Iterations: []Play{{
		Write: map[string]string{"mock-note.md": "The mock executor wrote this note. It did no work on the task.\n"},
		Say:   "The task is done.",
	}}}
}

// Load reads and checks a script, a file of JSON with comments.
func Load(path string) (*Script, error) {
	data, err := jsonc.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the mock script: %w", err)
	}
	return parse(path, data)
}

func parse(name string, data []byte) (*Script, error) {
	doc, err := jsonc.Parse(name, data)
	if err != nil {
		return nil, err
	}
	s := new(Script)
	problems := doc.Decode(s)
	check := func(list string, plays []Play) {
		for i := range plays {
			for play, pointer := &plays[i], fmt.Sprint(list, "/", i); play != nil; play, pointer = play.Then, pointer+"/then" {
				if err := play.validate(); err != nil {
					problems = append(problems, doc.Problem(pointer, "%v", err))
				}
			}
		}
	}
	check("/iterations", s.Iterations)
	for _, agent := range slices.Sorted(maps.Keys(s.Agents)) {
		if len(s.Agents[agent]) == 0 {
			problems = append(problems, doc.Problem("/agents/"+agent, "agent %q has no plays", agent))
		}
		check("/agents/"+agent, s.Agents[agent])
	}
	if len(problems) == 0 && len(s.Iterations) == 0 && len(s.Agents) == 0 {
		problems = append(problems, doc.Problem("", `the script has no plays; list them under "iterations" or "agents"`))
	}
	if len(problems) > 0 {
		return nil, jsonc.Join(problems)
	}
	return s, nil
}

func (p *Play) validate() error {
	for _, command := range p.Run {
		if _, err := proc.Split(command); err != nil {
			return fmt.Errorf("run: %w", err)
		}
	}
	_, unnamed := p.Write[""]
	switch {
	case unnamed || slices.Contains(p.Delete, ""):
		return errors.New("a path is empty")
	case slices.ContainsFunc(p.Replace, func(r Replacement) bool { return r.Path == "" || r.Old == "" }):
		return errors.New(`each replacement needs "path" and "old"`)
	case p.Exit < 0 || p.Exit > 255:
		return errors.New("exit must be from 0 to 255")
	case p.Delay < 0 || p.Delay > 86400:
		return errors.New("delay must be from 0 to 86400 seconds")
	case p.Usage.Input < 0 || p.Usage.Output < 0 || p.Usage.Cost < 0:
		return errors.New("usage cannot be negative")
	}
	return nil
}

// Play returns what an agent ("" outside a workflow) does in an iteration, after so many earlier calls in that step.
// Iterations count from 1; a step before the loop gets the first play.
func (s *Script) Play(agent string, iteration, earlierCalls int) Play {
	plays, named := s.Agents[agent]
	if !named {
		plays = s.Iterations
	}
	if len(plays) == 0 {
		return Play{Exit: 1, Error: &Error{Message: fmt.Sprintf(`the mock script has no "iterations", and no agent %q`, agent)}}
	}
	play := plays[min(max(iteration, 1), len(plays))-1]
	for ; earlierCalls > 0 && play.Then != nil; earlierCalls-- {
		play = *play.Then
	}
	play.Then = nil
	return play
}
