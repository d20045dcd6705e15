package checkpoint

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"gateloop/executor/credentials"
	"gateloop/trace"
)

// Store is a git directory of Gateloop's own, in the cache, that borrows the user's objects. Its methods read, write,
// compare and merge objects, and never look at the user's working tree.
type Store struct {
	storeDir string
	// commonDir is the git directory whose objects are borrowed, or "" for a plain folder.
	commonDir string
	// outerStore is another store whose objects are borrowed, or "".
	outerStore string
	sha256     bool
	config     config
	objects    objectReader
	listings   listings
	// filtersGet has the environment of filters, and the credentials that are let through to them.
	filtersGet atomic.Pointer[credentials.Options]
}

// borrowed returns the folders of the objects that the store reads beside its own.
func (s *Store) borrowed() (dirs []string) {
	for _, gitDir := range []string{s.outerStore, s.commonDir} {
		if gitDir != "" {
			dirs = append(dirs, filepath.Join(gitDir, "objects"))
		}
	}
	return dirs
}

// tempDir is beside the store, so that a file can be renamed from it into any part of the cache.
func (s *Store) tempDir() string { return filepath.Join(filepath.Dir(s.storeDir), "tmp") }

// openStore finds the repository's cache folder, and makes the store if it is new or damaged.
func (r *Repo) openStore() error {
	cache, err := trace.CacheDir()
	if err != nil {
		return fmt.Errorf("find the cache folder: %w: set XDG_CACHE_HOME or HOME", err)
	}
	key := sha256.Sum256(fmt.Append(nil, r.Root, "\x00", r.commonDir, "\x00", r.sha256))
	r.CacheDir = filepath.Join(cache, "repos", hex.EncodeToString(key[:8]))
	return r.prepareStore()
}

func (r *Repo) prepareStore() (err error) {
	r.storeDir = filepath.Join(r.CacheDir, "store")
	intact := r.storeIntact()
	if !intact {
		err = r.createStore()
	}
	if err == nil {
		err = os.MkdirAll(r.tempDir(), 0o700)
	}
	if err == nil {
		r.CacheDir, err = filepath.EvalSymlinks(r.CacheDir)
	}
	if err != nil {
		return fmt.Errorf("prepare the cache folder: %w: point XDG_CACHE_HOME at a folder you can write", err)
	}
	r.storeDir = filepath.Join(r.CacheDir, "store")
	if !intact {
		r.dropDamaged()
	}
	touch(filepath.Join(r.CacheDir, "root"))
	return nil
}

// createStore can be run by many processes at once, and again after a kill: HEAD comes last.
func (r *Repo) createStore() error {
	store := r.storeDir
	for _, dir := range []string{"objects", "refs", "../tmp"} {
		if err := os.MkdirAll(filepath.Join(store, dir), 0o700); err != nil {
			return err
		}
	}
	if r.commonDir != "" {
		// info holds the user's excludes and attributes. git-crypt looks for its keys beside it.
		for _, name := range []string{"info", "git-crypt"} {
			if err := os.Symlink(filepath.Join(r.commonDir, name), filepath.Join(store, name)); err != nil && !errors.Is(err, os.ErrExist) {
				return err
			}
		}
	}
	if err := errors.Join(
		r.replaceFile(filepath.Join(r.CacheDir, "root"), []byte(r.Root)),
		r.replaceFile(filepath.Join(store, "config"), r.storeConfig()),
	); err != nil {
		return err
	}
	return r.replaceFile(filepath.Join(store, "HEAD"), []byte(storeHead))
}

// replaceFile writes a file of the cache in one step.
func (s *Store) replaceFile(name string, data []byte) error {
	f, err := os.CreateTemp(s.tempDir(), "")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// scratch makes a folder for one operation.
func (s *Store) scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(s.tempDir(), "")
	return dir, func() { _ = RemoveAll(dir) }, err
}

// touch marks a file as in use, and reports whether it exists.
func touch(name string) bool {
	now := time.Now()
	return os.Chtimes(name, now, now) == nil
}

func (s *Store) objectPath(id ID) string {
	return filepath.Join(s.storeDir, "objects", string(id[:2]), string(id[2:]))
}

// keep reports whether the store itself holds an object undamaged, and if so saves it from the next sweep.
func (s *Store) keep(id ID) bool {
	info, err := os.Lstat(s.objectPath(id))
	if err != nil || !s.sound(id, info) {
		return false
	}
	return time.Since(info.ModTime()) < time.Hour || markSound(s.objectPath(id), info.Size(), time.Now()) == nil
}

func (s *Store) newHash() hash.Hash {
	if s.sha256 {
		return sha256.New()
	}
	return sha1.New()
}

// hashObject returns the name that an object would have.
func (s *Store) hashObject(kind string, data []byte) ID {
	h := s.newHash()
	fmt.Fprintf(h, "%s %d\x00", kind, len(data))
	h.Write(data)
	return ID(hex.EncodeToString(h.Sum(nil)))
}

// WriteBlob stores data as it is.
func (s *Store) WriteBlob(_ context.Context, data []byte) (ID, error) {
	return s.writeObject("blob", data)
}

func (s *Store) writeObject(kind string, data []byte) (ID, error) {
	if id := s.hashObject(kind, data); s.keep(id) {
		return id, nil
	}
	return s.writeStream(kind, int64(len(data)), bytes.NewReader(data))
}

var compressors = sync.Pool{New: func() any {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return z
}}

// writeStream stores the first size bytes of content as a loose object.
func (s *Store) writeStream(kind string, size int64, content io.Reader) (id ID, err error) {
	f, err := os.CreateTemp(s.tempDir(), "")
	if err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(f.Name())
		}
	}()
	buffered, h := bufio.NewWriter(f), s.newHash()
	z := compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(buffered)
	both := io.MultiWriter(h, z)
	fmt.Fprintf(both, "%s %d\x00", kind, size)
	_, err = io.CopyN(both, content, size)
	if err := errors.Join(err, z.Close(), buffered.Flush(), f.Close()); err != nil {
		return "", err
	}
	id = ID(hex.EncodeToString(h.Sum(nil)))
	if err := os.MkdirAll(filepath.Dir(s.objectPath(id)), 0o700); err != nil {
		return "", err
	}
	return id, os.Rename(f.Name(), s.objectPath(id))
}

// copyToStore is copyBlobs for one object of any kind, which a partial clone may have to fetch.
func (s *Store) copyToStore(ctx context.Context, id ID) error {
	kind, data, err := s.read(ctx, id)
	if err == nil {
		_, err = s.writeObject(kind, data)
	}
	return err
}

// copyBlobs copies borrowed blobs into the store, where the user's `git gc` cannot take them.
func (s *Store) copyBlobs(ctx context.Context, blobs []ID) error {
	var borrowed []ID
	for _, id := range blobs {
		if !s.keep(id) {
			borrowed = append(borrowed, id)
		}
	}
	return s.ReadBlobs(ctx, borrowed, 0, func(_ ID, data []byte) error {
		_, err := s.writeObject("blob", data)
		return err
	})
}
