package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
)

// call is how one git command runs in the store. The zero value reads objects,
// with no working tree and so with no attributes that an agent could write.
type call struct {
	workTree string
	index    string
	stdin    []byte
	stdout   io.Writer
	env      []string

	// alone hides the user's objects. Git touches an object that it is asked to
	// write and finds it has borrowed, so this is how commands write.
	alone bool
	// offline stops a partial clone from fetching the objects it lacks.
	offline bool
	// borrow names more folders of objects.
	borrow []string
}

func (s *Store) spec(c call, args ...string) proc.Spec {
	env := slices.Concat(s.passed().Env, proc.GitLocalVariables, gitcmd.SteadyEnv, c.env,
		[]string{"GIT_DIR=" + s.storeDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull})
	dir := s.storeDir
	if c.workTree != "" {
		dir = c.workTree
		env = append(env, "GIT_WORK_TREE="+dir)
	}
	if c.index != "" {
		env = append(env, "GIT_INDEX_FILE="+c.index)
	}
	settings := s.config.store
	if borrowed := s.borrowed(); !c.alone && len(borrowed) > 0 {
		var quoted []string
		for _, dir := range slices.Concat(borrowed, c.borrow) {
			quoted = append(quoted, gitcmd.Quote(dir))
		}
		env = append(env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(quoted, ":"),
			"GIT_SHALLOW_FILE="+filepath.Join(s.commonDir, "shallow"))
		if !c.offline {
			settings = slices.Concat(settings, s.config.fetch)
		}
	}
	env = append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(settings)))
	for i, set := range settings {
		n := strconv.Itoa(i)
		env = append(env, "GIT_CONFIG_KEY_"+n+"="+set.key, "GIT_CONFIG_VALUE_"+n+"="+set.value)
	}
	spec := proc.Spec{Argv: append([]string{"git"}, args...), Dir: dir, Env: env, Stdout: c.stdout}
	if c.stdin != nil {
		spec.Stdin = bytes.NewReader(c.stdin)
	}
	return spec
}

// git runs a command in the store and returns its output.
func (s *Store) git(ctx context.Context, c call, args ...string) ([]byte, error) {
	out, err := proc.Output(ctx, s.spec(c, args...))
	if s.repaired(err) && c.stdout == nil {
		out, err = proc.Output(ctx, s.spec(c, args...))
	}
	if err != nil {
		return out, fmt.Errorf("git %s: %w", args[0], err)
	}
	return out, nil
}

// convert runs a command that turns blobs into files or back, and writes to the
// folder out. If it may start the user's filters it is confined, since one such
// as "./clean.sh" can be an agent's code. A long job is supervised too, lest it
// outlive a killed Gateloop and write under the next.
func (r *Repo) convert(ctx context.Context, c call, out string, args ...string) error {
	if long := len(c.stdin) > 4<<10; !long && !r.config.filters {
		_, err := r.git(ctx, c, args...)
		return err
	}
	withheld, release, err := r.withheldFromFilters(ctx, c.workTree)
	if err != nil {
		return err
	}
	defer release()
	var policy *proc.Policy
	if r.config.filters {
		policy = proc.NewPolicy(r.Root, r.passed().Env, out, filepath.Join(r.storeDir, "objects"))
	}
	if len(withheld) > 0 {
		c.env, policy = withheld.Withhold(slices.Clone(c.env), policy.Showing(r.Root))
	}
	spec, stderr := r.spec(c, args...), proc.NewTail(4<<10)
	spec.Stderr, spec.Confine = stderr, policy
	result, err := proc.Run(ctx, spec)
	if err == nil && result.ExitCode != 0 {
		missed := slices.Concat(withheld.NamedIn(stderr.String()), withheld.DeniedIn(stderr.String(), spec.Confine))
		if len(missed) == 0 && strings.Contains(stderr.String(), "filter") { // a tool that decrypts seldom names the key that it lacks
			missed = withheld
		}
		err = &proc.ExitError{Program: "git", Code: result.ExitCode, Stderr: stderr.String() + missed.Advice()}
	}
	return cmp.Or(ctx.Err(), err)
}

// stream runs a command in the store while read consumes its output.
func (s *Store) stream(ctx context.Context, c call, read func(io.Reader) error, args ...string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in, out := io.Pipe()
	c.stdout = out
	done := make(chan error, 1)
	go func() {
		_, err := s.git(ctx, c, args...)
		out.CloseWithError(err)
		done <- err
	}()
	err := read(in)
	if err == nil {
		_, err = io.Copy(io.Discard, in)
	}
	if err != nil {
		cancel()
		in.CloseWithError(err)
		<-done
		return err
	}
	return <-done
}
