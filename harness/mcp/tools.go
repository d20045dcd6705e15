package mcp

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/schema"
)

// prefix starts each tool's name, as the users of OpenCode++ know them.
const prefix = "opencode_plusplus_"

// Limits on arguments.
const (
	maxTask  = 1 << 20
	maxPaths = 1000
	maxTopK  = 100
)

// inRepo is the argument that every tool has.
type inRepo struct {
	Repo string `json:"repo,omitempty" jsonschema:"A folder of the served repository, from which relative paths start. Usually left out."`
}

type onBase struct {
	Base string `json:"base,omitempty" jsonschema:"A git ref to compare with. Leave it out: once a task has started, its base is fixed."`
}

type planArgs struct {
	inRepo
	Task        string            `json:"task" jsonschema:"The task in the user's words, with any error message or file name that they gave."`
	Type        evidence.TaskType `json:"type,omitempty" jsonschema:"By default the task's words decide. A bugfix needs a test that fails without it."`
	TokenBudget int               `json:"tokenBudget,omitempty" jsonschema:"The size of the packed context. Default: 12000, or the config's."`
}

type retrieveArgs struct {
	inRepo
	Task         string   `json:"task" jsonschema:"What to look for: a description, names, or an error message."`
	TopK         int      `json:"topK,omitempty" jsonschema:"How many files to list. Default: 8."`
	ChangedFiles []string `json:"changedFiles,omitempty" jsonschema:"Files that you have edited. They and their neighbours rank higher."`
	IncludeTests bool     `json:"includeTests,omitempty" jsonschema:"List test files too."`
}

type testsArgs struct {
	inRepo
	ForPaths []string `json:"forPaths,omitempty" jsonschema:"Files or folders to find tests for, in place of the change."`
	Diff     bool     `json:"diff,omitempty" jsonschema:"Take the change as well as forPaths."`
	onBase
}

type impactArgs struct {
	inRepo
	onBase
}

type verifyArgs struct {
	inRepo
	onBase
	Diff bool `json:"diff,omitempty" jsonschema:"Has no effect: the change is always what is judged."`
}

type gateArgs struct {
	inRepo
	Task    string `json:"task,omitempty" jsonschema:"The task as given to plan. Default: the task in progress."`
	TraceID string `json:"traceId,omitempty" jsonschema:"The traceId that plan gave. Default: that of the task."`
	onBase
	FailOn gates.Level `json:"failOn,omitempty" jsonschema:"The lowest level that blocks. It can only be stricter than the repository's (default: required)."`
}

func (s *server) addTools(to *sdk.Server) error {
	const finding, checking = "Reading the repository", "Running the checks"
	return errors.Join(
		add(s, to, "plan", finding, s.plan,
			"Start a task. Call this once, before your first edit: it fixes the base that your change is judged against. "+
				"Gives the files to read, the related tests, the checks that must pass, and the paths that you may not edit."),
		add(s, to, "pack", finding, s.pack,
			"The same as plan, with the relevant code itself, within a token budget. Use it to begin in unfamiliar code without reading file after file."),
		add(s, to, "retrieve", finding, s.retrieve,
			"Rank the repository's files for a question, a symbol or an error message, and say why each matches. "+
				"Use it when you do not know where something is. It sees your edits."),
		add(s, to, "tests", finding, s.tests,
			"List the tests that bear on your change, or on forPaths, with commands that run only those. Use it for quick feedback while you edit. "+
				"It runs nothing."),
		add(s, to, "impact", finding, s.impact,
			"Show what your change touches: changed symbols, the files that depend on them, and the risk. "+
				"Use it after changing a signature or shared code. It runs nothing."),
		add(s, to, "verify", checking, s.verify,
			"Run the checks on a clean copy of the working tree, and list every finding, those that do not block too. Use it to review a change. "+
				"It takes as long as the tests do."),
		add(s, to, "evaluate", checking, s.evaluate,
			"Run the checks and judge your change. Call it after each round of edits, and do what nextAction and instruction say. "+
				"It takes as long as the tests do."),
		add(s, to, "repair", checking, s.repair,
			"Get the exact failures, with their output and what to do about each. Call it when evaluate says repair. "+
				"If no file has changed since, it runs nothing again."),
		add(s, to, "finalize", checking, s.finalize,
			"Ask for the work to be accepted. Call it last. It runs the checks again itself; what you say is not evidence. "+
				"Tell the user that the work is done only if finalized is true."),
	)
}

func add[In, Out any](s *server, to *sdk.Server, name, doing string, do func(context.Context, In) (Out, error), description string) error {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[evidence.TaskType](): schema.Enum(evidence.TaskTypes),
		reflect.TypeFor[gates.Level]():       schema.Enum(gates.Levels),
		reflect.TypeFor[gates.Action]():      schema.Enum(gates.Actions),
	}}
	in, inErr := jsonschema.For[In](options)
	out, outErr := jsonschema.For[Out](options)
	if err := errors.Join(inErr, outErr); err != nil {
		return fmt.Errorf("describe the tool %s: %w", name, err)
	}
	for key, p := range in.Properties {
		switch {
		case p.Items != nil: // some models' APIs take no list of types
			p.Type, p.Types, p.MaxItems = "array", nil, new(maxPaths)
		case key == "task":
			p.MaxLength = new(maxTask)
		case key == "topK":
			p.Minimum, p.Maximum = new(1.0), new(float64(maxTopK))
		}
	}
	sdk.AddTool(to, &sdk.Tool{
		Name: prefix + name, Description: description, InputSchema: in, OutputSchema: out,
		Annotations: &sdk.ToolAnnotations{Title: "Gateloop: " + name, DestructiveHint: new(false), OpenWorldHint: new(false)},
	}, handler(s, doing, do))
	return nil
}
