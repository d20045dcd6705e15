package proc

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// devices are writable under every policy.
var devices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/fd", "/dev/dtracehelper"}

// Confinement names the mechanism that enforces a [Policy] here, or says why there is none.
func Confinement() (mechanism string, err error) {
	if err := probeSandbox(); err != nil {
		return "", fmt.Errorf("sandbox-exec does not work here (%w); it cannot run inside another sandbox", err)
	}
	return "sandbox-exec", nil
}

// GuardsModes reports whether a confined process is kept from changing modes where it may not write.
func GuardsModes() bool { return true }

var (
	probeOnce sync.Once
	probeErr  error
)

func probeSandbox() error {
	probeOnce.Do(func() {
		probe := sandboxed(program{Path: "/usr/bin/true", Argv: []string{"true"}}, access{Write: devices})
		probeErr = runHelper(context.Background(), Spec{Argv: probe.Argv})
	})
	return probeErr
}

// sandboxed wraps p in sandbox-exec. Paths are passed as parameters, so no name can alter the profile.
func sandboxed(p program, a access) program {
	profile := `(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
`
	argv := []string{sandboxExec}
	rule := func(form, path string) {
		name := fmt.Sprint("PATH", len(argv))
		argv = append(argv, "-D", name+"="+path)
		profile += fmt.Sprintf(form+"\n", fmt.Sprintf("(subpath (param %q))", name))
	}
	for _, path := range a.Write {
		rule("(allow file-write* %s)", path)
	}
	// The last rule that matches decides, and a folder sorts before what is in it.
	for _, path := range slices.Sorted(slices.Values(slices.Concat(a.Hide, a.Read, a.Write))) {
		if slices.Contains(a.Hide, path) {
			rule("(deny file-read-data %[1]s) (deny network-outbound (remote unix-socket %[1]s))", path)
		} else {
			rule("(allow file-read-data %s)", path)
		}
	}
	p.Argv = append(append(argv, "-p", profile, "--", p.Path), p.Argv[1:]...)
	p.Path = sandboxExec
	return p
}
