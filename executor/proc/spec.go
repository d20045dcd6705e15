// Package proc is the one door to child processes.
//
// Every child starts in a session of its own, unless it is attended, with a right PWD, without git's
// repository variables, and with end of file on standard input unless it is given input.
// [Run] is for programs that we do not trust: it confines them and outlives none of their descendants.
// [Output] and [Start] are for our own helpers, and cost no more than os/exec.
package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gateloop/internal/environ"
)

// Spec describes a child process.
type Spec struct {
	// Argv is the program and its arguments. A bare name is looked up in the child's PATH;
	// a relative path starts at Dir.
	Argv []string
	// Dir is the working directory; empty means ours.
	Dir string
	// Env holds KEY=VALUE entries, set over the inherited environment less git's local variables.
	// An entry without "=" removes that variable.
	Env []string
	// Stdin is copied to the child. If it is nil, the child reads end of file at once.
	Stdin io.Reader
	// Stdout and Stderr get the child's output; nil discards it. They are never written at the same time,
	// nor after the call returns. One writer given for both gets the output in the order it was printed.
	Stdout, Stderr io.Writer
	// Spool makes the child's standard output a regular file of bounded size, which is tailed into Stdout.
	// Some programs lose the end of their output when it is a pipe.
	Spool bool
	// Reopens says that the child may print with `> /dev/stdout`. Where that would truncate a spool, it gets a large pipe.
	Reopens bool
	// Timeout limits the wall time, and Idle the time without any output. Zero means no limit.
	Timeout, Idle time.Duration
	// Confine limits what the child may write and read. Nil leaves it unconfined.
	Confine *Policy
	// Attended leaves a trusted helper in our session, so that it can ask on the terminal, as for a passphrase. [Run] ignores it.
	Attended bool
}

// GitLocalVariables tie git to one repository: the output of `git rev-parse --local-env-vars`,
// and the two that hooks inherit in a push.
var GitLocalVariables = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS",
	"GIT_DIR", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX",
	"GIT_NO_REPLACE_OBJECTS", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE",
	"GIT_WORK_TREE",
	"GIT_NAMESPACE", "GIT_QUARANTINE_PATH",
}

// program is a Spec's command with everything resolved.
type program struct {
	Path, Dir string
	Argv, Env []string
}

// LookPath returns the file that spec would run. A missing program is an [exec.ErrNotFound].
func LookPath(spec Spec) (string, error) {
	p, err := spec.resolve()
	return p.Path, err
}

func (s Spec) resolve() (program, error) {
	if len(s.Argv) == 0 || s.Argv[0] == "" {
		return program{}, errors.New("the command is empty; name a program to run")
	}
	dir, err := filepath.Abs(s.Dir)
	if err == nil {
		// The trailing dot makes a file in the folder's place an error.
		_, err = os.Stat(dir + "/.")
	}
	if err != nil {
		return program{}, fmt.Errorf("cannot run %q in the folder %q: %w", s.Argv[0], s.Dir, errors.Unwrap(err))
	}
	changes := slices.Concat(GitLocalVariables, []string{"OLDPWD"}, s.Env, []string{"PWD=" + dir})
	p := program{Dir: dir, Argv: s.Argv, Env: environ.Changes(changes).List()}
	p.Path, err = p.find()
	return p, err
}

// inherited returns our environment less the variables that changes removes.
func inherited(changes []string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(changes, name)
	})
}

func (p program) find() (string, error) {
	name := p.Argv[0]
	if strings.Contains(name, "/") {
		path := name
		if !filepath.IsAbs(path) {
			path = p.Dir + "/" + path
		}
		_, err := exec.LookPath(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", missing(name, "does not exist", "check its path")
		case err != nil:
			return "", p.startError(errors.Unwrap(err))
		}
		return path, nil
	}
	for _, entry := range p.Env {
		list, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(list) {
			// A relative entry would let the judged tree supply the program.
			if !filepath.IsAbs(dir) {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", missing(name, "was not found in PATH", "install it, or give its path")
}

func missing(name, fault, remedy string) error {
	if start, _, _ := strings.Cut(name, "/"); strings.Contains(start, "=") {
		remedy = "commands run without a shell, so set variables with `env NAME=value program`"
	}
	return missingError(fmt.Sprintf("the program %q %s; %s", name, fault, remedy))
}

type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return exec.ErrNotFound }

// startError adds the remedy to the system's reason for not starting the program.
func (p program) startError(err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	remedy := ""
	switch errno {
	case syscall.E2BIG:
		remedy = "; pass long text on standard input or in a file, not as an argument"
	case syscall.ENOEXEC:
		remedy = "; a script needs a first line such as #!/bin/sh, with no byte order mark"
	case syscall.ENOENT:
		return missingError(fmt.Sprintf("cannot start %q: its interpreter was not found; check its #! line, which must not end in CRLF", p.Argv[0]))
	case syscall.EACCES:
		remedy = "; make it executable (chmod +x)"
	case syscall.EINVAL:
		remedy = "; arguments and variables cannot hold a NUL byte"
	}
	return fmt.Errorf("cannot start %q: %w%s", p.Argv[0], err, remedy)
}

// exitCode follows the shell: a process that a signal ended has 128 plus its number.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
