package checks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
	"gateloop/internal/text"
	"gateloop/trace"
)

const (
	toolOutputLimit = 16 << 20 // bytes
	toolTimeout     = 10 * time.Minute
)

// A Tool is a command whose output the caller reads, such as a linter. It runs where and as a check does.
type Tool struct {
	// Name is for the progress.
	Name      string
	Dir       string
	Argv, Env []string
	// Folders are where programs are installed in Dir, or above it.
	Folders []string
	// Staged means that it runs as before a commit: git has the tree as staged over the base, and CI is not set.
	Staged bool
}

// Outcome is how a Tool ended.
type Outcome struct {
	ExitCode int           `json:"exitCode"`
	Output   string        `json:"output"`
	Duration time.Duration `json:"duration"`
	// Failure says why it did not run to its end, or is "".
	Failure string `json:"-"`
}

// programFolders returns those of t's folders that lie under root, the nearest first.
func (t Tool) programFolders(root string) (dirs []string) {
	for dir := range lang.Up(t.Dir) {
		for _, folder := range t.Folders {
			if toolchain.Exists(root, dir, folder) {
				dirs = append(dirs, filepath.Join(root, dir, folder))
			}
		}
	}
	return dirs
}

// FindTool returns how a shell in t's folder would spell its program, or "" if that is not installed. A setup command may install anything.
func (r *Runner) FindTool(ctx context.Context, t Tool) string {
	for _, dir := range t.programFolders(r.repo.Root) {
		if toolchain.Exists(dir, t.Argv[0]) {
			spelled, _ := filepath.Rel(filepath.Join(r.repo.Root, t.Dir), filepath.Join(dir, t.Argv[0])) // both are absolute
			return spelled
		}
	}
	if r.options.Deps.Setup != "" || r.installed.Available(ctx, runner.Command{Dir: t.Dir, Argv: t.Argv}) == nil {
		return t.Argv[0]
	}
	return ""
}

// RunTools runs the tools on tree, in order, in one clean checkout. The outcomes on the base are stored, as those of checks are.
func (r *Runner) RunTools(ctx context.Context, tree checkpoint.ID, tools []Tool) (outcomes []Outcome, err error) {
	outcomes, files := make([]Outcome, len(tools)), make([]string, len(tools))
	var missing []int
	for i, t := range tools {
		if tree == r.base {
			if files[i], err = r.storeFile(ctx, Check{Dir: t.Dir, Argv: slices.Concat(t.Argv, t.Env), Kind: "tool"}); err != nil {
				return nil, err
			}
		}
		if !loadOutcome(files[i], &outcomes[i]) {
			missing = append(missing, i)
		}
	}
	if len(missing) == 0 {
		return outcomes, nil
	}
	b, checkout, err := r.newTestBed(ctx, job{tree: tree})
	if err != nil {
		return nil, err
	}
	defer checkout.Release()
	err = b.prepare(ctx, checkout)
	_, setupFailed := errors.AsType[*toolchain.SetupError](err)
	if err != nil && !setupFailed {
		return nil, err
	}
	defer b.env.Close()
	for _, i := range missing {
		if setupFailed {
			outcomes[i].Failure = "the setup command failed"
		} else if outcomes[i], err = b.runTool(ctx, tools[i]); err != nil {
			return nil, err
		}
		if files[i] != "" && outcomes[i].Failure == "" && os.MkdirAll(r.storeDir(), 0o700) == nil {
			_ = trace.WriteJSON(files[i], outcomes[i]) // an outcome that is not stored is only computed again
		}
	}
	return outcomes, nil
}

func loadOutcome(file string, into *Outcome) bool {
	if info, err := os.Stat(file); err != nil || time.Since(info.ModTime()) > storeAge {
		return false
	}
	data, _ := os.ReadFile(file)
	return json.Unmarshal(data, into) == nil
}

// stage runs a command while the HEAD of a check tree is a commit of the tree "$0".
const stage = `git update-ref HEAD "$(git commit-tree --no-gpg-sign -p HEAD -m base "$0^{tree}")" || exit 126
"$@"; status=$?; git update-ref HEAD HEAD^; exit $status`

func (b *testBed) runTool(ctx context.Context, t Tool) (o Outcome, err error) {
	if !runner.Exists(b.files, t.Dir) {
		return Outcome{Failure: "its folder is gone"}, nil
	}
	name := t.Name + " on the change"
	if b.tree == b.base {
		name = t.Name + " on the base"
	}
	b.tell(false, "%s", name)
	defer func() { b.tell(true, "%s: exit %d, %s", name, o.ExitCode, seconds(o.Duration)) }()
	if o, err = b.startTool(ctx, t); err == nil && o.ExitCode != 0 && b.env.Fetch(ctx, t.Dir, o.Output) {
		o, err = b.startTool(ctx, t)
	}
	if err == nil && o.ExitCode != 0 && b.env.Unfetched(o.Output) {
		o.Failure = "dependencies are missing"
	}
	o.Output = b.options.Mask.String(strings.ToValidUTF8(b.relative(text.Plain(o.Output)), "?"))
	return o, err
}

func (b *testBed) startTool(ctx context.Context, t Tool) (Outcome, error) {
	command, err := b.env.Command(ctx, t.Argv, t.Dir)
	if err != nil {
		return Outcome{}, err
	}
	searchPath := append(t.programFolders(b.dir), environ.Changes(command.Env).Get("PATH"))
	command.Env = slices.Concat(command.Env, t.Env, []string{"PATH=" + strings.Join(searchPath, ":")})
	if t.Staged {
		command.Argv, command.Env = slices.Concat([]string{"sh", "-c", stage, string(b.base)}, command.Argv), append(command.Env, "CI")
	}
	output := proc.NewTail(toolOutputLimit)
	// Some tools exit before a pipe has taken all that they printed.
	command.Stdout, command.Stderr, command.Spool, command.Reopens = output, output, true, true
	command.Timeout = min(b.options.Timeout, toolTimeout)
	ended, err := proc.Run(ctx, command.Spec)
	o := Outcome{ExitCode: ended.ExitCode, Output: output.String(), Duration: ended.Duration}
	switch {
	case err != nil:
		o.Failure = path.Base(t.Argv[0]) + " could not start"
	case ended.Ending != proc.Exited:
		o.Failure = fmt.Sprintf("it was stopped after %s", command.Timeout)
	case ended.ExitCode > 128 && ended.ExitCode <= 128+64:
		o.Failure = fmt.Sprintf("signal %d ended it", ended.ExitCode-128)
	case len(o.Output) > toolOutputLimit/2:
		o.Failure = "it printed too much to compare"
	}
	return o, ctx.Err()
}

// Reads reports whether the check opened a changed file and left it as it was. Where that was not watched, known is false.
func (r Run) Reads(file string) (reads, known bool) {
	opened, known := r.opened[file]
	return opened && !slices.ContainsFunc(r.Rewrote, func(w Rewrite) bool { return w.Path == file }), known
}
