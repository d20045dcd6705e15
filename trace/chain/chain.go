// Package chain binds the files of a record to one hash.
package chain

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Link is one file in a chain.
type Link struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Hash is the SHA-256 of the previous link's Hash, Path and SHA256, each followed by a NUL.
	Hash string `json:"hash"`
}

// Files holds each file's SHA-256, by its name in the chain.
type Files map[string]string

// Digest returns data's SHA-256 in hex.
func Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Add hashes the file or folder at from under the given name. What is not there adds nothing.
// A link is hashed as its target's name, and is never followed.
func (f Files) Add(name, from string) error {
	return filepath.WalkDir(from, func(at string, d fs.DirEntry, err error) error {
		rel, _ := filepath.Rel(from, at)
		key := path.Join(name, filepath.ToSlash(rel))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			f[key] = Digest([]byte("unreadable"))
		case d.IsDir(), d.Name() == ".DS_Store":
		case d.Type().IsRegular():
			f[key], err = digestFile(at)
			return err
		default:
			target, _ := os.Readlink(at)
			f[key] = Digest([]byte(d.Type().String() + target))
		}
		return nil
	})
}

func digestFile(name string) (string, error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) { // an agent may leave anything in its folder
		return Digest([]byte("unreadable")), nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// Chain links the files in the order of their names. The first link follows seed.
func (f Files) Chain(seed string) []Link {
	var links []Link
	for _, name := range slices.Sorted(maps.Keys(f)) {
		seed = next(seed, name, f[name])
		links = append(links, Link{name, f[name], seed})
	}
	return links
}

func next(previous, name, digest string) string {
	return Digest([]byte(previous + "\x00" + name + "\x00" + digest + "\x00"))
}

// Check returns the first link that does not follow from seed and those before it.
func Check(seed string, links []Link) error {
	for _, l := range links {
		if seed = next(seed, l.Path, l.SHA256); seed != l.Hash {
			return fmt.Errorf("the chain is broken at %s", l.Path)
		}
	}
	return nil
}

// Compare returns the first difference between the links and the files.
func (f Files) Compare(links []Link) error {
	extra := maps.Clone(f)
	for _, l := range links {
		switch digest, ok := f[l.Path]; {
		case !ok:
			return fmt.Errorf("%s is missing", l.Path)
		case digest != l.SHA256:
			return fmt.Errorf("%s has changed", l.Path)
		}
		delete(extra, l.Path)
	}
	if len(extra) > 0 {
		return fmt.Errorf("%s has been added", slices.Min(slices.Collect(maps.Keys(extra))))
	}
	return nil
}
