package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/checkpoint/internal/gitcmd"

	"golang.org/x/sync/errgroup"
)

// edit is a file that may differ from the index, so that it has to be read.
type edit struct {
	stray
	old File // what the index has, if anything
	// oldSize is that of the file when it was old, or 0 if that is not known.
	oldSize int64
	// leftOut is the reason, if the file cannot be taken.
	leftOut string
	// ifChanged is the reason to leave it out, should it turn out to differ from old.
	ifChanged string
	// blob is the result. It stays empty for a file that has vanished.
	blob ID
	// convert says that git must make the blob, and hasCR that the file has a carriage return.
	convert, hasCR bool
}

// hashCache has the blobs of the files that differed from the index at the last snapshot, each by its path and stat.
// Without it, a stale index, or a folder that has none, would have every command read every file.
type hashCache map[string]ID

func (e *edit) cacheKey() string {
	key, _ := binary.Append([]byte(e.path), binary.LittleEndian, e.stat)
	return string(key)
}

// hashEdits stores the content of edits, and sorts them.
func (c *capture) hashEdits(ctx context.Context, edits []*edit) error {
	if len(edits) == 0 {
		return nil
	}
	slices.SortFunc(edits, func(a, b *edit) int { return strings.Compare(a.path, b.path) })
	atRest := time.Now().Add(-100 * time.Millisecond) // a file that changed later is not remembered: the user may be typing
	var before hashCache
	if data, err := readRegular(c.recent); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&before) != nil {
		before = nil
	}
	converts := c.repo.converts(c.index.files) || slices.ContainsFunc(edits, func(e *edit) bool { return isAttributes(e.path) })
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range edits {
		if blob := before[e.cacheKey()]; blob.Valid() && (blob == e.old.Blob || c.repo.keep(blob)) {
			e.blob = blob
		} else {
			group.Go(func() error { return c.hashEdit(ctx, e, converts) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.convertEdits(ctx, slices.DeleteFunc(slices.Clone(edits), func(e *edit) bool { return !e.convert })); err != nil {
		return err
	}
	after := hashCache{}
	for _, e := range edits {
		if e.blob != "" && e.stat.settledBy(atRest) {
			after[e.cacheKey()] = e.blob
		}
	}
	if c.recent == "" || maps.Equal(before, after) {
		return nil
	}
	var data bytes.Buffer
	return cmp.Or(gob.NewEncoder(&data).Encode(after), c.repo.replaceFile(c.recent, data.Bytes()))
}

// converts reports whether any of a tree's files may differ on disk from its blob.
func (s *Store) converts(files []File) bool {
	return s.config.converts || slices.ContainsFunc(files, func(f File) bool { return isAttributes(f.Path) })
}

func (c *capture) hashEdit(ctx context.Context, e *edit, converts bool) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	name := filepath.Join(c.dir, e.path)
	for range 3 { // a file that shrinks as it is read is being saved
		if err = c.repo.hashFile(ctx, name, e, converts); !errors.Is(err, io.EOF) {
			break
		}
	}
	mayUnlock := errors.Is(err, fs.ErrPermission) && c.own && e.mode.IsRegular()
	if mayUnlock && os.Chmod(name, fs.FileMode(e.mode).Perm()) == nil {
		err = c.repo.hashFile(ctx, name, e, converts)
	}
	switch {
	case gone(err) && !exists(name):
	case errors.Is(err, fs.ErrPermission) && !readable(name):
		e.leftOut = reasonUnreadable
	case errors.Is(err, io.EOF):
		e.leftOut = reasonChanging
	default:
		return err
	}
	return nil
}

func readable(name string) bool {
	f, _, err := openRegular(name)
	return err == nil && f.Close() == nil
}

// hashFile sets the edit's blob, unless it leaves that to git.
func (s *Store) hashFile(ctx context.Context, name string, e *edit, converts bool) error {
	if e.mode == ModeSymlink {
		target, err := os.Readlink(name)
		if err == nil {
			e.blob, err = s.writeObject("blob", []byte(target))
		}
		return err
	}
	f, info, err := openRegular(name)
	if err != nil {
		return err
	}
	defer f.Close()
	id, hasCR, err := s.hashContent(f, info.Size())
	switch {
	case err != nil:
		return err
	case id == e.old.Blob || s.matchesPointer(ctx, e.old, f, info.Size()):
		e.blob = e.old.Blob
	case e.ifChanged != "":
		e.leftOut = e.ifChanged
	case converts && s.recordedMode(e.mode, e.old.Mode).IsRegular():
		e.convert, e.hasCR = true, hasCR
	case s.keep(id):
		e.blob = id
	default:
		e.blob, err = s.writeStream("blob", info.Size(), io.NewSectionReader(f, 0, info.Size()))
	}
	return err
}

var readBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// hashContent names the blob of the first size bytes of f.
func (s *Store) hashContent(f io.Reader, size int64) (id ID, hasCR bool, err error) {
	buf := readBuffers.Get().(*[32 << 10]byte)
	defer readBuffers.Put(buf)
	h := s.newHash()
	fmt.Fprintf(h, "blob %d\x00", size)
	for size > 0 {
		n, err := f.Read(buf[:min(size, int64(len(buf)))])
		if err != nil {
			return "", false, err
		}
		h.Write(buf[:n])
		hasCR, size = hasCR || bytes.IndexByte(buf[:n], '\r') >= 0, size-int64(n)
	}
	return ID(hex.EncodeToString(h.Sum(nil))), hasCR, nil
}

// hashRaw names the blob of a link's target, or of a file's bytes with no conversion.
func (s *Store) hashRaw(name string) (ID, error) {
	if target, err := os.Readlink(name); err == nil {
		return s.hashObject("blob", []byte(target)), nil
	}
	f, info, err := openRegular(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	id, _, err := s.hashContent(f, info.Size())
	return id, err
}

// convertEdits has git make blobs as `git add` would: with line endings
// normalised, and through the user's filters.
func (c *capture) convertEdits(ctx context.Context, edits []*edit) error {
	if len(edits) == 0 {
		return nil
	}
	// Git leaves CRLF alone in a file that was committed with it, so it must see the old blob.
	var paths []string
	var old []File
	var oldBlobs []ID
	for _, e := range edits {
		if paths = append(paths, e.path); e.hasCR && e.old.Mode.IsRegular() {
			old, oldBlobs = append(old, e.old), append(oldBlobs, e.old.Blob)
		}
	}
	if err := c.repo.copyBlobs(ctx, oldBlobs); err != nil {
		return err
	}
	added, err := c.repo.editIndex(ctx, old, func(index string) error {
		scratch := filepath.Dir(index)
		workTree, err := c.treeToConvert(ctx, paths, filepath.Join(scratch, "tree"))
		if err != nil {
			return err
		}
		add := call{workTree: workTree, index: index, alone: true, stdin: gitcmd.Terminated(paths, 0)}
		return c.repo.convert(ctx, add, scratch, "update-index", "--add", "--remove", "-z", "--stdin")
	})
	for _, e := range edits {
		e.blob = lookup(added, e.path).Blob
	}
	return err
}

// treeToConvert returns the tree's root, unless git must be kept from a .gitattributes above one of the files.
// Then it copies them to standIn, and returns that.
func (c *capture) treeToConvert(ctx context.Context, files []string, standIn string) (string, error) {
	attributes := c.ruleFiles(".gitattributes")
	if !slices.ContainsFunc(files, func(file string) bool { return attributes.unsafeAbove(ctx, file) }) {
		return c.dir, nil
	}
	for _, file := range files {
		// A .gitattributes that is itself among the files comes second, and so is copied whole.
		to := filepath.Join(standIn, file)
		if err := errors.Join(attributes.copyAbove(ctx, file, standIn),
			os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, nil, 0o600), copyContent(to, filepath.Join(c.dir, file))); err != nil {
			return "", err
		}
	}
	return standIn, nil
}
