package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// index lists a checkout's files, with what each looked like when its blob was last known to be right.
// On disk it is a git index, so that git can work from it too.
type index struct {
	files []File
	stats []stat
	// sparse marks the files that a sparse checkout leaves out.
	sparse []bool
	// file describes the index's own file, if it was read from one.
	file fs.FileInfo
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

// indexOf returns an index of sorted files that knows nothing of the disk.
func indexOf(files []File) *index {
	return &index{files: files, stats: make([]stat, len(files)), sparse: make([]bool, len(files))}
}

func (x *index) add(f File, s stat, sparse bool) {
	x.files, x.stats, x.sparse = append(x.files, f), append(x.stats, s), append(x.sparse, sparse)
}

// unchanged reports whether a file that looks like now must still have the content of entry i.
// Git compares whole seconds, and so misses an edit that restores the size and time in the second in which the index was written.
func (x *index) unchanged(i int, now stat) bool {
	return x.stats[i] == now && x.file != nil && now.settledBy(x.file.ModTime())
}

// readIndex has git list an index, whatever its format. One that does not exist is empty.
// borrow names folders of objects that the index needs beside the user's.
func (s *Store) readIndex(ctx context.Context, name string, borrow ...string) (*index, error) {
	f, info, err := openMetadata(name) // git would wait on a pipe
	if errors.Is(err, fs.ErrNotExist) {
		return &index{}, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	out, err := s.git(ctx, call{index: name, borrow: borrow}, listIndex...)
	return parseListing(out, info), err
}

var listIndex = []string{"ls-files", "-z", "--stage", "-t", "--debug"}

// parseListing reads the output of listIndex for the index that file describes. An unmerged path gets one entry, which matches no file.
// Git does not promise the format of --debug. Were it to change, no entry would match its file, which would be slow but right.
func parseListing(out []byte, file fs.FileInfo) *index {
	count := bytes.Count(out, []byte{0})
	x := &index{file: file, files: make([]File, 0, count), stats: make([]stat, 0, count), sparse: make([]bool, 0, count)}
	for rest := string(out); rest != ""; {
		var entry, line string
		entry, rest, _ = strings.Cut(rest, "\x00") // TAG MODE ID STAGE\tPATH
		n := make([]uint32, 0, 16)                 // ctime and mtime with their nanoseconds, device, inode, user, group, size
		for strings.HasPrefix(rest, "  ") {
			line, rest, _ = strings.Cut(rest, "\n")
			n = appendNumbers(n, line)
		}
		info, name, _ := strings.Cut(entry, "\t")
		f := strings.Split(info, " ")
		if inOrder := len(x.files) == 0 || x.files[len(x.files)-1].Path < name; !inOrder || len(f) != 4 {
			continue // another stage of the last path, or damage, which git does not look for
		}
		var seen stat
		if merged := f[3] == "0"; merged && len(n) >= 9 {
			seen = stat{n[0], n[1], n[2], n[3], n[5], n[6], n[7], n[8]}
		}
		x.add(File{name, ID(f[2]), parseMode(f[1])}, seen, f[0] == "S")
	}
	return x
}

// appendNumbers adds the number that follows each colon in line.
func appendNumbers(numbers []uint32, line string) []uint32 {
	for _, c := range []byte(line) {
		if last := len(numbers) - 1; c == ':' {
			numbers = append(numbers, 0)
		} else if c >= '0' && c <= '9' && last >= 0 {
			numbers[last] = 10*numbers[last] + uint32(c-'0')
		}
	}
	return numbers
}

// encodeIndex writes an index as gitformat-index describes it. No git command can record the stat of a file that differs from its blob,
// as one does that has LFS content or the user's line endings.
func (s *Store) encodeIndex(x *index) []byte {
	const flagExtended, flagSkipWorktree, maxNameLength = 0x4000, 0x4000, 0x0fff
	be, h := binary.BigEndian, s.newHash()
	out := be.AppendUint32(be.AppendUint32([]byte("DIRC"), 2), uint32(len(x.files)))
	for i, f := range x.files {
		start, st := len(out), &x.stats[i]
		for _, word := range [...]uint32{st.ctime, st.ctimeNano, st.mtime, st.mtimeNano, 0, st.inode, uint32(f.Mode), st.uid, st.gid, st.size} {
			out = be.AppendUint32(out, word)
		}
		out, _ = hex.AppendDecode(out, []byte(f.Blob))
		if flags := uint16(min(len(f.Path), maxNameLength)); x.sparse[i] {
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

// withIndex calls use with the name of a temporary index of sorted files, in a folder of its own.
func (s *Store) withIndex(files []File, use func(name string) error) error {
	dir, remove, err := s.scratch()
	if err != nil {
		return err
	}
	defer remove()
	name := filepath.Join(dir, "index")
	if err := os.WriteFile(name, s.encodeIndex(indexOf(files)), 0o600); err != nil {
		return err
	}
	return use(name)
}

// editIndex is withIndex, and returns the files that the index then lists.
func (s *Store) editIndex(ctx context.Context, files []File, edit func(name string) error) (edited []File, err error) {
	err = s.withIndex(files, func(name string) error {
		if err := edit(name); err != nil {
			return err
		}
		x, err := s.readIndex(ctx, name)
		if err == nil {
			edited = x.files
		}
		return err
	})
	return edited, err
}
