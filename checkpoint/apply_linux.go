package checkpoint

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

const renameExchange, renameNoReplace = unix.RENAME_EXCHANGE, unix.RENAME_NOREPLACE

var renameAt = unix.Renameat2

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
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	open = errors.Is(err, unix.EAGAIN)
	return open, open || err == nil
}

// servesLeases reports whether a file system leaves leases to its server, which refuses them for reasons of its own.
func servesLeases(system uint32) bool {
	return system == unix.NFS_SUPER_MAGIC || system == unix.CIFS_SUPER_MAGIC || system == unix.SMB2_SUPER_MAGIC
}
