package checkpoint

import "golang.org/x/sys/unix"

// keepsFolderTimes reports whether fd is on a local file system. Network and
// FUSE ones may leave a folder's times as they were when its names change.
func keepsFolderTimes(fd int) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(fd, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}
