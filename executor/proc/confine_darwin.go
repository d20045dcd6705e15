package proc

import (
	"context"
	"fmt"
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

var (
	probeOnce sync.Once
	probeErr  error
)

func probeSandbox() error {
	probeOnce.Do(func() {
		probe := sandboxed(program{Path: "/usr/bin/true", Argv: []string{"true"}}, devices)
		probeErr = runHelper(context.Background(), Spec{Argv: probe.Argv})
	})
	return probeErr
}

// sandboxed wraps p in sandbox-exec. Paths are passed as parameters, so no name can alter the profile.
func sandboxed(p program, write []string) program {
	profile := `(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
`
	argv := []string{sandboxExec}
	for i, path := range write {
		argv = append(argv, "-D", fmt.Sprintf("WRITE%d=%s", i, path))
		profile += fmt.Sprintf("(allow file-write* (subpath (param \"WRITE%d\")))\n", i)
	}
	p.Argv = append(append(argv, "-p", profile, "--", p.Path), p.Argv[1:]...)
	p.Path = sandboxExec
	return p
}
