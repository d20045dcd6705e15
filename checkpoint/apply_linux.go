package checkpoint

import (
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

const renameExchange, renameNoReplace = unix.RENAME_EXCHANGE, unix.RENAME_NOREPLACE

var renameAt = unix.Renameat2

// passingWriter is about how long to wait for a writer to let go. A child that is being started holds
// every file that its parent has open, until it runs its program, and so may hold one that we have just closed.
const passingWriter = 200 * time.Millisecond

// openForWriting reports whether any process has the file open for writing, and whether that can be told.
// The kernel grants a read lease only where none has. Closing the file gives the lease up.
func openForWriting(name string) (open, sure bool) {
	f, _, err := openRegular(name)
	if err != nil {
		return false, errors.Is(err, unix.ELOOP) || errors.Is(err, fs.ErrNotExist) // nobody writes to a link
	}
	defer f.Close()
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil || servesLeases(uint32(system.Type)) {
		return false, false
	}
	for wait := time.Millisecond; ; wait *= 2 {
		_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
		if open = errors.Is(err, unix.EAGAIN); !open || wait > passingWriter {
			return open, open || err == nil
		}
		time.Sleep(wait)
	}
}

// servesLeases reports whether a file system leaves leases to its server, which refuses them for reasons of its own.
func servesLeases(system uint32) bool {
	return system == unix.NFS_SUPER_MAGIC || system == unix.CIFS_SUPER_MAGIC || system == unix.SMB2_SUPER_MAGIC
}
