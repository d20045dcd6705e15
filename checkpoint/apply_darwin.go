package checkpoint

import "golang.org/x/sys/unix"

const renameExchange, renameNoReplace = unix.RENAME_SWAP, unix.RENAME_EXCL

func renameAt(fromDir int, from string, toDir int, to string, flags uint) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, uint32(flags))
}

// openForWriting cannot tell, as macOS has no leases.
func openForWriting(string) (open, sure bool) { return false, false }
