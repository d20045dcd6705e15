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
	if top, _, err := (&scanner{own: true}).openFolder(unix.AT_FDCWD, name); err == nil {
		names, _ := listFolder(top, 0)
		for i := 0; i < len(names); i++ {
			names = append(names, loosen(top, top, names[i], 0)...)
		}
		unix.Close(top)
	}
	return os.RemoveAll(name)
}

// loosen unlocks the folder name in parent, and those below it. What lies too deep it moves up into top, and returns by its new name.
// What it cannot mend shows when the removal fails.
func loosen(top, parent int, name string, depth int) (moved []string) {
	const deepest = 64
	fd, _, err := (&scanner{own: true}).openFolder(parent, name)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	if depth == deepest {
		if fresh := rand.Text(); unix.Renameat(parent, name, top, fresh) == nil {
			return []string{fresh}
		}
		return nil
	}
	names, _ := listFolder(fd, 0)
	for _, child := range names {
		moved = append(moved, loosen(top, fd, child, depth+1)...)
	}
	return moved
}
