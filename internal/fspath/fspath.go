// Package fspath says where a path on disk leads, and whether it lies in a folder.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Inside returns path relative to dir, if it is dir or lies in it. It reads the names alone, and follows no link.
func Inside(path, dir string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Resolve follows the links in as much of path as exists.
func Resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// ResolveFolder follows the links in path's folder, if that exists. A link at the end of path stays.
func ResolveFolder(path string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// From starts a relative path at dir. An empty path stays empty.
func From(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Typed returns a path that the user wrote, as seen from dir. "~" is the home folder.
func Typed(dir, path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
