package stream

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/trace"
)

// Calls that wait for their results are held up to these bounds, and reported without a result beyond them.
const (
	maxPending     = 64
	maxPendingSize = 256 << 10
)

// toolCall is one use of a tool, in any CLI's names.
type toolCall struct {
	id, name string
	at       time.Time
	input    json.RawMessage
	output   string
	exitCode *int
	failed   bool // the tool refused or broke; a command that exits 1 has not failed
}

// begin holds call until its result comes.
func (d *Decoder) begin(call toolCall) {
	if len(d.pending) == maxPending || len(call.input) > maxPendingSize {
		d.tool(call)
		return
	}
	d.pending = append(d.pending, call)
}

// take returns the held call with this id.
func (d *Decoder) take(id string) (toolCall, bool) {
	i := slices.IndexFunc(d.pending, func(c toolCall) bool { return c.id == id })
	if i < 0 {
		return toolCall{}, false
	}
	call := d.pending[i]
	d.pending = slices.Delete(d.pending, i, i+1)
	return call, true
}

// tool reports call as the most exact kind of event that fits.
func (d *Decoder) tool(call toolCall) {
	d.output(call.output)
	var in struct {
		Command   string `json:"command"`
		Path      string `json:"path"`
		Camel     string `json:"filePath"`
		Snake     string `json:"file_path"`
		PatchText string `json:"patchText"`
	}
	unmarshal(call.input, &in)
	path := cmp.Or(in.Camel, in.Snake, in.Path)
	patched := patchPaths(in.PatchText)
	is := func(names ...string) bool { return !call.failed && slices.Contains(names, strings.ToLower(call.name)) }

	e := trace.Event{TS: call.at, ID: call.id}
	switch {
	case is("bash", "shell", "run_shell_command") && in.Command != "":
		d.command(e, in.Command, call.exitCode)
	case is("read", "read_file") && path != "":
		e.Type, e.Path = trace.FileRead, path
		d.config.OnEvent(e)
	case is("edit", "multiedit", "write", "replace", "write_file", "delete") && path != "":
		d.edits(e, path)
	case is("patch", "apply_patch") && len(patched) > 0:
		d.edits(e, patched...)
	default:
		e.Type, e.Tool, e.Args = trace.ToolCall, call.name, call.input
		d.config.OnEvent(e)
	}
	if call.failed {
		d.config.OnEvent(trace.Event{Type: trace.Error, TS: call.at, ID: call.id, Message: call.name + ": " + cmp.Or(call.output, "failed")})
	}
}

func (d *Decoder) output(s string) {
	if d.config.OnOutput != nil && s != "" {
		d.config.OnOutput(s)
	}
}

func (d *Decoder) edits(e trace.Event, paths ...string) {
	for _, path := range paths {
		e.Type, e.Path = trace.FileEdit, path
		d.config.OnEvent(e)
	}
}

func (d *Decoder) command(e trace.Event, command string, exitCode *int) {
	e.Type, e.Command, e.ExitCode = trace.CommandRun, command, exitCode
	if testCommand().MatchString(command[:min(len(command), 4<<10)]) {
		e.Type = trace.TestRun
	}
	d.config.OnEvent(e)
}

// patchPaths lists the files that a patch in the apply_patch format changes.
func patchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, prefix := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if path, ok := strings.CutPrefix(line, prefix); ok {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}

// testCommand matches a shell line in which some command starts a test runner.
var testCommand = sync.OnceValue(func() *regexp.Regexp {
	const (
		start   = `(?:^|[;&|(\n])\s*`
		wrapper = `(?:(?:\w+=\S*|env|time|timeout \S+|npx|bunx|(?:uv|poetry|pdm|pipenv|hatch) run|(?:pnpm|yarn|bundle) exec|pnpm|yarn)\s+)*(?:\S*/)?`
		words   = `(?:\s+[^\s;&|]+)*?\s+`
		runner  = `pytest|py\.test|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|ctest|gotestsum` +
			`|python[\d.]* -m (?:pytest|unittest)` +
			`|(?:go|cargo|deno|bun|dotnet|swift|mix|playwright) test|cargo nextest` +
			`|node` + words + `--test` +
			`|(?:npm|pnpm|yarn|bun)(?:\s+-\S+(?:\s+[^-\s]\S*)?)*(?:\s+run)?\s+test(?::\S+)?` +
			`|(?:make|just|mvnw?|gradlew?)` + words + `(?:\S*:)?(?:tests?|check|verify)`
	)
	return regexp.MustCompile(start + wrapper + `(?:` + runner + `)(?:$|[\s;&|)])`)
})
