package checkpoint

import (
	"crypto/rand"
	"os"

	"golang.org/x/sys/unix"
)

// RemoveAll is os.RemoveAll, which follows no link, also for read-only folders such as those
// of Go's module cache, and for folders nested deeper than a process can hold open.
func RemoveAll(name string) error {
	if os.RemoveAll(name) == nil {
		return nil
	}
	if top, err := openFolder(unix.AT_FDCWD, name, true); err == nil {
		defer top.Close()
		names, _ := top.Readdirnames(-1)
		for i := 0; i < len(names); i++ {
			names = append(names, unlockBelow(top, top, names[i], 0)...)
		}
	}
	return os.RemoveAll(name)
}

// unlockBelow unlocks the folder name in parent, and those below it. What lies too deep it moves up into top, and returns by its new name.
// What it cannot mend shows when the removal fails.
func unlockBelow(top, parent *os.File, name string, depth int) (moved []string) {
	const deepest = 64
	folder, err := openFolder(int(parent.Fd()), name, true)
	if err != nil {
		return nil
	}
	defer folder.Close()
	if depth == deepest {
		if fresh := rand.Text(); unix.Renameat(int(parent.Fd()), name, int(top.Fd()), fresh) == nil {
			return []string{fresh}
		}
		return nil
	}
	names, _ := folder.Readdirnames(-1)
	for _, child := range names {
		moved = append(moved, unlockBelow(top, folder, child, depth+1)...)
	}
	return moved
}
