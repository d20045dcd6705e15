package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// index lists a checkout's files, with what each looked like when its blob was
// last known to be right. On disk it is a git index (see gitformat-index), so
// that git can work from it too. go-git's decoder takes longer than the walk of
// the tree that it would serve, and cannot read sha256.
type index struct {
	files []File
	stats []stat
	// sparse marks the files that a sparse checkout leaves out.
	sparse []bool
	// file describes the index's own file, if it was read from one.
	file fs.FileInfo

	digested sync.Once
	sum      string
}

// stat is the part of a file's metadata that git records. The zero value matches no file.
type stat struct {
	ctime, ctimeNano, mtime, mtimeNano, inode, uid, gid, size uint32
}

func statOf(s *unix.Stat_t) stat {
	return stat{uint32(s.Ctim.Sec), uint32(s.Ctim.Nsec), uint32(s.Mtim.Sec), uint32(s.Mtim.Nsec), uint32(s.Ino), s.Uid, s.Gid, uint32(s.Size)}
}

// settledBy reports whether any edit after t must change s. One within the same
// tick of the file system's clock would not, and some tick only every two seconds.
func (s stat) settledBy(t time.Time) bool {
	if s.ctimeNano == 0 {
		t = t.Add(-2 * time.Second)
	}
	return time.Unix(int64(s.ctime), int64(s.ctimeNano)).Before(t)
}

// atRest returns the time by which a path must have last changed for what is
// read of it now to be remembered. The user may be typing.
func atRest() time.Time { return time.Now().Add(-100 * time.Millisecond) }

// indexOf returns an index of sorted files that knows nothing of the disk.
func indexOf(files []File) *index {
	return &index{files: files, stats: make([]stat, len(files)), sparse: make([]bool, len(files))}
}

func (x *index) add(f File, s stat, sparse bool) {
	x.files, x.stats, x.sparse = append(x.files, f), append(x.stats, s), append(x.sparse, sparse)
}

// vouches reports whether a file that looks like now must still have the content of entry i.
func (x *index) vouches(i int, now stat) bool {
	return x.stats[i] == now && x.file != nil && now.settledBy(x.file.ModTime())
}

const (
	flagExtended     = 0x4000
	flagStage        = 0x3000
	flagNameLength   = 0x0fff
	flagSkipWorktree = 0x4000 // among the extended flags
	flagIntentToAdd  = 0x2000 // likewise
)

// errIndexFormat means that an index is damaged, or of a kind that only git reads: split or sparse.
var errIndexFormat = errors.New("unsupported index format")

// readIndex reads an index. One that does not exist is empty.
func (r *Repo) readIndex(name string) (*index, error) {
	data, info, err := readRegularInfo(name)
	if errors.Is(err, os.ErrNotExist) {
		return &index{}, nil
	} else if err != nil {
		return nil, err
	}
	x, err := parseIndex(data, r.newHash().Size())
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	x.file = info
	return x, nil
}

// parseIndex reads versions 2 to 4. An unmerged path gets one entry, which matches no file.
func parseIndex(data []byte, hashSize int) (*index, error) {
	be := binary.BigEndian
	if len(data) < 12+hashSize || string(data[:4]) != "DIRC" {
		return nil, errIndexFormat
	}
	version, count, fixed := be.Uint32(data[4:]), int(be.Uint32(data[8:])), 40+hashSize+2
	if version < 2 || version > 4 || count > len(data)/fixed {
		return nil, errIndexFormat
	}
	data = data[12 : len(data)-hashSize]
	x := &index{files: make([]File, 0, count), stats: make([]stat, 0, count), sparse: make([]bool, 0, count)}
	var previous string
	var text []byte
	for range count {
		if len(data) < fixed+2 {
			return nil, errIndexFormat
		}
		word := func(i int) uint32 { return be.Uint32(data[4*i:]) }
		s, mode := stat{word(0), word(1), word(2), word(3), word(5), word(7), word(8), word(9)}, Mode(word(6))
		flags, extended, at := be.Uint16(data[fixed-2:]), uint16(0), fixed
		if flags&flagExtended != 0 {
			extended, at = be.Uint16(data[at:]), at+2
		}
		text = hex.AppendEncode(text[:0], data[40:40+hashSize]) // one allocation serves blob and path
		if version == 4 {
			strip, n := offsetVarint(data[at:])
			if n == 0 || strip > len(previous) {
				return nil, errIndexFormat
			}
			text, at = append(text, previous[:len(previous)-strip]...), at+n
		}
		length := bytes.IndexByte(data[at:], 0)
		end := at + length + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		if length < 0 || end > len(data) || !mode.IsRegular() && mode != ModeSymlink && mode != ModeSubmodule {
			return nil, errIndexFormat
		}
		text = append(text, data[at:at+length]...)
		both := string(text)
		f := File{Blob: ID(both[:2*hashSize]), Path: both[2*hashSize:], Mode: mode}
		if flags&flagStage != 0 || extended&flagIntentToAdd != 0 {
			s = stat{}
		}
		if f.Path < previous {
			return nil, errIndexFormat
		} else if f.Path > previous {
			x.add(f, s, extended&flagSkipWorktree != 0)
		}
		previous, data = f.Path, data[end:]
	}
	for len(data) > 0 { // an extension may be ignored only if its name is capitalised
		if len(data) < 8 || data[0] < 'A' || data[0] > 'Z' || int(be.Uint32(data[4:])) > len(data)-8 {
			return nil, errIndexFormat
		}
		data = data[8+be.Uint32(data[4:]):]
	}
	return x, nil
}

// offsetVarint decodes git's variable-length number. Its size is 0 if it is malformed.
func offsetVarint(data []byte) (value, size int) {
	for i, b := range data[:min(len(data), 4)] {
		if value += int(b & 0x7f); b&0x80 == 0 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

func (r *Repo) encodeIndex(x *index) []byte {
	be, h := binary.BigEndian, r.newHash()
	size := 12 + h.Size()
	for _, f := range x.files {
		size += 40 + h.Size() + 4 + len(f.Path) + 8
	}
	out := be.AppendUint32(be.AppendUint32(append(make([]byte, 0, size), "DIRC"...), 2), uint32(len(x.files)))
	var digits []byte
	for i, f := range x.files {
		start, s := len(out), &x.stats[i]
		for _, word := range [...]uint32{s.ctime, s.ctimeNano, s.mtime, s.mtimeNano, 0, s.inode, uint32(f.Mode), s.uid, s.gid, s.size} {
			out = be.AppendUint32(out, word)
		}
		digits = append(digits[:0], f.Blob...)
		out, _ = hex.AppendDecode(out, digits)
		if flags := uint16(min(len(f.Path), flagNameLength)); x.sparse[i] {
			out[7] = 3 // the version that has extended flags
			out = be.AppendUint16(be.AppendUint16(out, flags|flagExtended), flagSkipWorktree)
		} else {
			out = be.AppendUint16(out, flags)
		}
		out = append(out, f.Path...)
		out = append(out, make([]byte, 8-(len(out)-start)%8)...)
	}
	h.Write(out)
	return h.Sum(out)
}

func (r *Repo) writeIndex(name string, x *index) error { return r.replaceFile(name, r.encodeIndex(x)) }
