package proc

import "golang.org/x/sys/unix"

// olderCalls are the forms without a folder argument, which newer architectures lack.
var olderCalls = []call{
	{number: unix.SYS_CHMOD, does: setsMode, fd: none, path: 0, flags: none},
	{number: unix.SYS_CHOWN, does: setsMetadata, fd: none, path: 0, flags: none},
	{number: unix.SYS_LCHOWN, does: setsMetadata, fd: none, path: 0, flags: none, onLink: true},
	{number: unix.SYS_OPEN, does: opens, fd: none, path: 0, flags: none},
	{number: unix.SYS_RENAME, does: moves, fd: none, path: 0, flags: none, onLink: true},
	{number: unix.SYS_LINK, does: moves, fd: none, path: 0, flags: none, onLink: true},
	{number: unix.SYS_RENAMEAT, does: moves, fd: 0, path: 1, flags: none, onLink: true},
}
