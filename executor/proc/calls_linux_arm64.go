package proc

import "golang.org/x/sys/unix"

// olderCalls are the forms that newer architectures lack.
var olderCalls = []call{{number: unix.SYS_RENAMEAT, does: moves, fd: 0, path: 1, flags: none, onLink: true}}
