package proc

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// This file confines on macOS. It builds everywhere, so that it is tested everywhere.

// seatbelt is the sandbox that the program sandboxExec puts a process in.
func seatbelt(sandboxExec string) sandbox {
	return sandbox{
		name: "sandbox-exec",
		offered: sync.OnceValue(func() error {
			nothing := sandboxed(sandboxExec, program{Path: "/bin/sh", Argv: []string{"sh", "-c", ":"}}, access{})
			if _, err := Output(context.Background(), Spec{Argv: nothing.Argv, Dir: "/"}); err != nil {
				return fmt.Errorf("sandbox-exec does not work here, as happens inside another sandbox: %w", err)
			}
			return nil
		}),
		confine: func(j job, a access) job {
			j.Program = sandboxed(sandboxExec, j.Program, a)
			return j
		},
	}
}

// baseProfile starts every profile. Of the rules that match, the last decides.
const baseProfile = `(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
; No setuid program can start in a sandbox. Tests and agents need this one, which writes nothing.
(allow process-exec (with no-sandbox) (literal "/bin/ps"))
(deny file-write* file-link)
; F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that is open for reading.
(when (defined? 'system-fcntl) (deny system-fcntl (fcntl-command 80 110)))
(allow file-write* (literal "/dev/stdout") (literal "/dev/stderr") (regex #"^/dev/ttys[0-9]+$"))
; Apple's git, python3 and cc start through xcrun, which keeps this whatever TMPDIR says.
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db[^/]*$"))
`

// sandboxed wraps p in sandbox-exec. Paths are passed as parameters, so no name can alter the profile.
func sandboxed(sandboxExec string, p program, a access) program {
	profile, argv := baseProfile, []string{sandboxExec}
	rule := func(form, path string) {
		name := fmt.Sprint("PATH", len(argv))
		argv = append(argv, "-D", name+"="+path)
		profile += fmt.Sprintf(form+"\n", fmt.Sprintf("(param %q)", name))
	}
	for _, path := range a.Write {
		rule("(allow file-write* file-link (subpath %s))", path)
	}
	// A folder sorts before what is in it.
	for _, path := range slices.Sorted(slices.Values(slices.Concat(a.Hide, a.Read, a.Write))) {
		switch {
		case slices.Contains(a.Hide, path):
			rule("(deny file-read-data file-clone file-link (subpath %[1]s)) (deny network-outbound (remote unix-socket (subpath %[1]s)))", path)
		case !withinAny(path, a.Hide):
		case withinAny(path, a.Write):
			rule("(allow file-read-data file-clone file-link (subpath %[1]s)) (allow network-outbound (remote unix-socket (subpath %[1]s)))", path)
		default:
			rule("(allow file-read-data file-clone (subpath %[1]s)) (allow network-outbound (remote unix-socket (subpath %[1]s)))", path)
		}
	}
	profile += "(allow file-read-data (vnode-type DIRECTORY))\n" // names can be listed
	// Rules go by paths. So what is hidden must stay where it is, and no link may take the place of what the next process may write.
	fixed := slices.Clone(a.Write)
	for _, hidden := range a.Hide {
		if withinAny(hidden, a.Write) {
			rule("(deny file-write-unlink (subpath %s))", hidden)
		}
		for dir := filepath.Dir(hidden); withinAny(dir, a.Write) && !slices.Contains(fixed, dir); dir = filepath.Dir(dir) {
			fixed = append(fixed, dir)
		}
	}
	for _, path := range fixed {
		rule("(deny file-write-unlink (literal %s))", path)
	}
	p.Argv = slices.Concat(argv, []string{"-p", profile, "--"}, keepingLoaderVariables(p), []string{p.Path}, p.Argv[1:])
	p.Path = sandboxExec
	return p
}

// keepingLoaderVariables returns the command that gives p back its DYLD_ variables, which macOS takes from a system program such as sandbox-exec.
func keepingLoaderVariables(p program) []string {
	kept := slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool { return !strings.HasPrefix(entry, "DYLD_") })
	if len(kept) == 0 || strings.Contains(p.Path, "=") { // env would take such a path for a variable
		return nil
	}
	return append([]string{"/usr/bin/env"}, kept...)
}

// NestedSandbox reports whether output tells of a program that could not start a sandbox of its own on macOS.
func NestedSandbox(output string) bool {
	return strings.Contains(output, "sandbox_apply: Operation not permitted")
}
