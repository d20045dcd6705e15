package checkpoint

import (
	"encoding/binary"
	"hash/fnv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// folderCache remembers how many names each folder of a tree held. Adding or
// removing a name moves the folder's ctime. So where that stands still and as
// many tracked names are found, there is no stray, and no need to list it.
// A nil cache knows nothing.
type folderCache struct {
	file string
	root unix.Stat_t
	// atRest is the time by which a folder must have last changed to be remembered.
	atRest time.Time
	known  map[folderState]bool

	mu      sync.Mutex
	seen    []folderState
	learned bool
}

// folderState is a hash of the folder's path, its inode, its ctime, and the count of its names.
type folderState [4]uint64

const folderStateSize = 4 * 8

// openFolderCache returns nil unless the open folder fd is on a file system that keeps ctimes well.
func openFolderCache(file string, fd int) *folderCache {
	var st unix.Stat_t
	if file == "" || !keepsFolderTimes(fd) || unix.Fstat(fd, &st) != nil {
		return nil
	}
	data, _ := readRegular(file) // without it, every folder is listed
	c := &folderCache{file: file, root: st, atRest: atRest(), known: make(map[folderState]bool, len(data)/folderStateSize)}
	for ; len(data) >= folderStateSize; data = data[folderStateSize:] {
		var state folderState
		for i := range state {
			state[i] = binary.LittleEndian.Uint64(data[8*i:])
		}
		c.known[state] = true
	}
	return c
}

func stateOf(prefix string, st *unix.Stat_t, names int) folderState {
	h := fnv.New64a()
	h.Write([]byte(prefix))
	return folderState{h.Sum64(), st.Ino, uint64(st.Ctim.Nano()), uint64(names)}
}

// holds reports whether the folder is known to hold that many names.
func (c *folderCache) holds(prefix string, st *unix.Stat_t, names int) bool {
	return c != nil && c.known[stateOf(prefix, st, names)]
}

// note records that the folder held that many names, at some time after st was taken.
func (c *folderCache) note(prefix string, st *unix.Stat_t, names int) {
	if c == nil || st.Dev != c.root.Dev || !statOf(st).settledBy(c.atRest) {
		return
	}
	state := stateOf(prefix, st, names)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen, c.learned = append(c.seen, state), c.learned || !c.known[state]
}

// save keeps what was noted for the next scan, if that is any news.
func (c *folderCache) save(r *Repo) {
	if c == nil || !c.learned {
		return
	}
	data := make([]byte, 0, len(c.seen)*folderStateSize)
	for _, state := range c.seen {
		for _, word := range state {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
	}
	_ = r.replaceFile(c.file, data) // it only saves time
}
