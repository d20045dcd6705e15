package checkpoint

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gateloop/executor/proc"
)

// The store is a cache, so a damaged part is dropped and made again.
//
// An object that has been read to its end is marked: the fraction of a second in its modification
// time is set from its size. Any later write undoes the mark, so a stat shows that it is still sound.

const storeHead = "ref: refs/heads/none\n"

func (s *Store) storeConfig() []byte {
	return formatConfig(append(s.formatSettings(), setting{"core.bare", "true"}))
}

// storeIntact reports whether git can open the store.
func (s *Store) storeIntact() bool {
	head, _ := os.ReadFile(filepath.Join(s.storeDir, "HEAD"))
	settings, _ := os.ReadFile(filepath.Join(s.storeDir, "config"))
	hasFolders := exists(filepath.Join(s.storeDir, "objects")) && exists(filepath.Join(s.storeDir, "refs"))
	return hasFolders && string(head) == storeHead && bytes.HasPrefix(settings, s.storeConfig())
}

func soundMarkOf(size int64) time.Duration { return time.Duration(1+size%999_983) * time.Microsecond }

// markSound marks an object's file as sound, and as used in the second before at.
func markSound(name string, size int64, at time.Time) error {
	at = at.Truncate(time.Second).Add(soundMarkOf(size) - time.Second)
	return os.Chtimes(name, at, at)
}

// sound reports whether the store's file of an object holds it, and removes one that does not.
func (s *Store) sound(id ID, info fs.FileInfo) bool {
	name := s.objectPath(id)
	if time.Duration(info.ModTime().Nanosecond()) == soundMarkOf(info.Size()) {
		return true
	}
	f, _, err := openRegular(name)
	if err != nil {
		return false
	}
	defer f.Close()
	h := s.newHash()
	z, err := zlib.NewReader(f)
	if err == nil {
		_, err = io.Copy(h, z)
	}
	if err != nil || ID(hex.EncodeToString(h.Sum(nil))) != id {
		_ = os.Remove(name)
		return false
	}
	_ = markSound(name, info.Size(), info.ModTime())
	return true
}

// dropDamaged removes the damaged objects, which would hide the user's own copies, and reports whether there were any.
func (s *Store) dropDamaged() (dropped bool) {
	_ = filepath.WalkDir(filepath.Join(s.storeDir, "objects"), func(name string, d fs.DirEntry, err error) error {
		if id := ID(filepath.Base(filepath.Dir(name)) + filepath.Base(name)); err == nil && id.Valid() {
			if info, err := d.Info(); err == nil && !s.sound(id, info) {
				dropped = true
			}
		}
		return nil
	})
	return dropped
}

// repaired reports whether git died of err over damage that is gone now.
func (s *Store) repaired(err error) bool { return died(err) && s.dropDamaged() }

// died reports whether git ended with a fatal error.
func died(err error) bool {
	exit := new(proc.ExitError)
	return errors.As(err, &exit) && exit.Code == 128
}
