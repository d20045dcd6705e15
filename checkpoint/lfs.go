package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// A run never starts git-lfs, which would write to the user's repository and
// reach for the network. A checkout takes the content that the user already
// has. A snapshot keeps the pointer while the file matches it, and otherwise
// holds the real content, so that a patch never points at what only the cache has.

// maxPointerSize is the limit that the LFS specification sets.
const maxPointerSize = 1024

type pointer struct {
	oid  string
	size int64
}

func parsePointer(data []byte) (p pointer, ok bool) {
	if len(data) > maxPointerSize || !strings.HasPrefix(string(data), "version https://git-lfs.github.com/spec/") {
		return p, false
	}
	for line := range strings.Lines(string(data)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "oid":
			p.oid = strings.TrimPrefix(value, "sha256:")
		case "size":
			p.size, _ = strconv.ParseInt(value, 10, 64)
		}
	}
	return p, len(p.oid) == 64 && ID(p.oid).Valid()
}

// lfsObjects returns the folder of the user's LFS content, or "" if there is none.
func (s *Store) lfsObjects() string {
	dir := filepath.Join(expandPath(cmp.Or(s.config.get("lfs.storage"), "lfs"), s.commonDir), "objects")
	if s.commonDir == "" || !exists(dir) {
		return ""
	}
	return dir
}

// matchesPointer reports whether old is an LFS pointer to the content of f.
func (s *Store) matchesPointer(ctx context.Context, old File, f io.ReaderAt, size int64) (matches bool) {
	if !old.Mode.IsRegular() || s.lfsObjects() == "" {
		return false
	}
	data, _ := s.ReadBlob(ctx, old.Blob) // what cannot be read is no match
	p, ok := parsePointer(data)
	if !ok || p.size != size {
		return false
	}
	h := sha256.New()
	_, err := io.Copy(h, io.NewSectionReader(f, 0, size))
	return err == nil && hex.EncodeToString(h.Sum(nil)) == p.oid
}

// smudge replaces the pointers among files, just checked out in dir, with their content.
// Where the user has not fetched it the pointer stays, as it does in their own checkout.
func (s *Store) smudge(dir string, files []File) error {
	objects := s.lfsObjects()
	if objects == "" {
		return nil
	}
	for _, f := range files {
		name := filepath.Join(dir, f.Path)
		if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxPointerSize {
			continue
		}
		data, _ := readRegular(name)
		if p, ok := parsePointer(data); ok {
			if err := copyContent(name, filepath.Join(objects, p.oid[:2], p.oid[2:4], p.oid)); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func copyContent(to, from string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// toPointers hands the files that LFS tracks to the user's git-lfs, on their
// way into a branch, and puts the pointers in their place.
func (r *Repo) toPointers(ctx context.Context, files []File) (found bool, err error) {
	if r.config.get("filter.lfs.clean") == "" || slices.Contains(r.config.missingFilters, "lfs") {
		return false, nil
	}
	out, err := gitcmd.RunWith(ctx, r.Root, nil, gitcmd.Terminated(Paths(files), 0), "check-attr", "-z", "--stdin", "filter")
	answers := gitcmd.Records(out) // PATH, "filter" and its value for each
	if err != nil || len(answers) != 3*len(files) {
		return false, err
	}
	for i, f := range files {
		if answers[3*i+2] != "lfs" || !f.Mode.IsRegular() {
			continue
		}
		data, err := r.ReadBlob(ctx, f.Blob)
		if err != nil {
			return false, err
		}
		if out, err = gitcmd.RunWith(ctx, r.Root, nil, data, "hash-object", "-w", "--stdin", "--path="+f.Path); err != nil {
			return false, fmt.Errorf("store %s with LFS: %w", f.Path, err)
		}
		files[i].Blob, found = ID(bytes.TrimSpace(out)), true
	}
	return found, nil
}
