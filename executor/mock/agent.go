package mock

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
)

// Arg, as a program's only argument, makes it the mock. It then reads a Call as JSON from standard input.
const Arg = "--be-the-mock-agent"

// Call is what the mock's process is told.
type Call struct {
	// Session is the session to continue, or "" for a new one.
	Session string `json:"session"`
	Play    Play   `json:"play"`
}

// Entering here, and not from main, lets every test binary be the mock too.
func init() {
	if len(os.Args) != 2 || os.Args[1] != Arg {
		return
	}
	var call Call
	if err := json.NewDecoder(os.Stdin).Decode(&call); err != nil {
		fmt.Fprintln(os.Stderr, "mock: read the play:", err)
		os.Exit(2)
	}
	a := agent{session: cmp.Or(call.Session, "ses_"+rand.Text()), message: "msg_" + rand.Text()}
	a.play(call.Play)
	os.Exit(call.Play.Exit)
}

type agent struct{ session, message string }

func (a agent) play(p Play) {
	a.print("step_start", part{Type: "step-start"})
	for _, path := range slices.Sorted(maps.Keys(p.Write)) {
		a.edited("write", path, write(path, p.Write[path]))
	}
	for _, r := range p.Replace {
		a.edited("edit", r.Path, replace(r))
	}
	for _, path := range p.Delete {
		a.edited("delete", path, os.RemoveAll(path))
	}
	for _, command := range p.Run {
		a.run(command)
	}
	// Usage comes with the last event where it can, so that whether a budget stops the call is no race.
	var early Usage
	if p.Delay > 0 || p.Error != nil && p.Say == "" {
		early, p.Usage = p.Usage, Usage{}
	}
	a.finishStep("tool-calls", early)
	time.Sleep(time.Duration(p.Delay * float64(time.Second)))
	if p.Error != nil {
		a.printError(*p.Error)
		if p.Say == "" {
			return
		}
	}
	a.print("step_start", part{Type: "step-start"})
	a.print("text", part{Type: "text", Text: cmp.Or(p.Say, "Done.")})
	a.finishStep("stop", p.Usage)
}

func (a agent) finishStep(reason string, u Usage) {
	p := part{Type: "step-finish", Reason: reason, Cost: u.Cost}
	p.Tokens.Input, p.Tokens.Output = u.Input, u.Output
	a.print("step_finish", p)
}

// edited reports an edit. Like a real agent, the mock goes on after one that failed.
func (a agent) edited(tool, path string, err error) {
	if abs, absErr := filepath.Abs(path); absErr == nil {
		path = abs
	}
	a.printTool(part{Tool: tool}, "filePath", path, err)
}

func (a agent) run(command string) {
	p, output := part{Tool: "bash"}, proc.NewTail(32<<10)
	argv, err := proc.Split(command)
	if err == nil {
		var result proc.Result
		result, err = proc.Run(context.Background(), proc.Spec{Argv: argv, Stdout: output, Stderr: output})
		p.State.Output, p.State.Metadata.Exit = output.String(), &result.ExitCode
	}
	a.printTool(p, "command", command, err)
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}

// replace does nothing to a file in which r has been made already.
func replace(r Replacement) error {
	info, err := os.Stat(r.Path)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(r.Path)
	if err != nil {
		return err
	}
	content := string(data)
	places := strings.Count(content, r.Old)
	switch {
	case strings.Contains(content, r.New) && places == strings.Count(r.New, r.Old):
		return nil
	case places == 0:
		return errors.New("the old text is not in " + r.Path)
	case places > 1:
		return fmt.Errorf("the old text is in %s %d times; quote more of it", r.Path, places)
	}
	// A kill must not leave half a file. The fixed name lets a replay clear up what a kill left.
	temp := r.Path + ".mock-edit"
	if err := os.WriteFile(temp, []byte(strings.Replace(content, r.Old, r.New, 1)), info.Mode().Perm()); err != nil {
		return err
	}
	return os.Rename(temp, r.Path)
}
