package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gateloop/trace"
)

// A sandbox is a system's way to enforce a [Policy].
type sandbox struct {
	name string
	// offered says why this process cannot use it, or returns nil. Its answer is never stored: it differs inside a container or another sandbox.
	offered func() error
	// confine returns a job that runs j's program with no more than this access.
	confine func(j job, a access) job
}

// Confinement names the mechanism that enforces a [Policy] here, or says why there is none.
// The first time that a binary runs on a version of the system, it tries the mechanism as [TryConfinement] does.
func Confinement() (mechanism string, err error) {
	if err := confinementFault(); err != nil {
		return "", err
	}
	return system.name, nil
}

var confinementFault = sync.OnceValue(func() error { return system.fault() })

// TryConfinement is [Confinement], but starts a confined process now, to see what that can write and read.
// Unlike Confinement, it also fails if the trial could not be made.
func TryConfinement() (mechanism string, err error) {
	if err := system.offered(); err != nil {
		return "", err
	}
	return system.name, system.try()
}

// ErrNotTried says that a trial of confinement could not be made. Processes are still started confined, or not at all.
var ErrNotTried = errors.New("it could not be tried")

func (s sandbox) fault() error {
	if err := s.offered(); err != nil {
		return err
	}
	if note, setting := s.trialNote(); note != "" {
		if held, _ := os.ReadFile(note); string(held) == setting {
			return nil
		}
	}
	// A full disk, say, is no reason to run unconfined.
	if err := s.try(); !errors.Is(err, ErrNotTried) {
		return err
	}
	return nil
}

// trialNote returns the file that says in which setting the sandbox last held, or "", and the setting of this process.
// No confined process can write that file.
func (s sandbox) trialNote() (file, setting string) {
	cache, cacheErr := trace.CacheDir()
	self, selfErr := ownBinary()
	binary, statErr := os.Stat(self)
	var kernel unix.Utsname
	if errors.Join(cacheErr, selfErr, statErr, unix.Uname(&kernel)) != nil {
		return "", ""
	}
	return filepath.Join(cache, "confinement"), fmt.Sprintln(s.name, unix.ByteSliceToString(kernel.Release[:]), unix.ByteSliceToString(kernel.Version[:]),
		binary.Sys().(*syscall.Stat_t).Ino, binary.Size(), binary.ModTime().UnixNano())
}

// try makes a trial, and notes a success for later processes.
func (s sandbox) try() error {
	err := s.trial()
	switch note, setting := s.trialNote(); {
	case note == "":
	case err == nil:
		_ = trace.WriteFile(note, []byte(setting)) // the next process can try again
	default:
		_ = os.Remove(note)
	}
	return err
}

// trialScript starts no other program. It prints what it could read.
const trialScript = `set +eC # bash takes its options from the environment
echo new >own/new; echo new >outside/new; echo new >>outside/plain
for file in outside/plain hidden/secret; do read -r line <"$file" && echo "read $line"; done
exit 0`

// trial runs a confined shell, and says what it could do that it must not, or the reverse.
func (s sandbox) trial() error {
	dir, err := newTrialFolder()
	if dir != "" {
		defer os.RemoveAll(dir)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotTried, err)
	}
	out := NewTail(stderrLimit)
	policy := &Policy{Write: []string{dir + "/own"}, Hide: []string{dir + "/hidden"}, guarded: []string{dir}}
	spec := Spec{Argv: []string{"/bin/sh", "-c", trialScript}, Dir: dir, Stdout: out, Stderr: out, Timeout: time.Minute, Confine: policy}
	result, err := runIn(context.Background(), &s, spec)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotTried, err)
	}
	if result.Ending != Exited || result.ExitCode > 128 {
		return fmt.Errorf("%w: the shell was stopped", ErrNotTried)
	}
	if result.ExitCode != 0 {
		return fmt.Errorf("%s does not work: a confined shell exited with code %d: %s", s.name, result.ExitCode, strings.TrimSpace(out.String()))
	}
	exists := func(name string) bool { return len(existing([]string{filepath.Join(dir, name)})) > 0 }
	plain, _ := os.ReadFile(dir + "/outside/plain")
	var could string
	switch {
	case exists("outside/new") || string(plain) != "plain\n":
		could = "could write outside its folder"
	case strings.Contains(out.String(), "read secret"):
		could = "could read a hidden file"
	case !exists("own/new"):
		could = "could not write its own folder"
	case !strings.Contains(out.String(), "read plain"):
		could = "could not read an ordinary file"
	default:
		return nil
	}
	return fmt.Errorf("%s does not hold: in a trial, a confined process %s", s.name, could)
}

// newTrialFolder makes the files of trialScript, if it can in the cache, where check trees lie.
func newTrialFolder() (dir string, err error) {
	if cache, err := trace.CacheDir(); err == nil && os.MkdirAll(cache, 0o700) == nil {
		dir, _ = os.MkdirTemp(cache, "trial-")
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "gateloop-trial-"); err != nil {
			return "", err
		}
	}
	dir = realPath(dir)
	for _, name := range []string{"own/old", "outside/plain", "hidden/secret"} {
		folder, content := filepath.Split(name)
		err = errors.Join(err, os.Mkdir(filepath.Join(dir, folder), 0o700), os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), 0o600))
	}
	return dir, err
}
