// Package checkpoint is the one door to git: snapshots of working trees, the
// patches between them, the agent's worktree and the trees that checks run in.
//
// Only [Repo.Apply] writes to the user's repository. Everything else goes
// through a store in the cache folder, a git directory of Gateloop's own that
// borrows the user's objects and has no refs, hooks or inherited config.
//
// A working tree is compared with an index by one guarded walk (scan.go), and git is
// asked only about the paths that differ. docs/architecture.md says what else is not left to git, and why.
package checkpoint

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Errors of [Open].
var (
	ErrNoRepository = errors.New("not a git repository")
	ErrNoCommit     = errors.New("the repository has no commit yet")
)

// ID names a git object, in hexadecimal.
type ID string

// Short abbreviates the ID for display.
func (id ID) Short() string { return string(id[:min(len(id), 12)]) }

// Valid reports whether id is a whole object name, and so safe as an argument or a path.
func (id ID) Valid() bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(string(id), "0123456789abcdef") == ""
}

func (id ID) invalid() error { return fmt.Errorf("%q is not the name of a git object", id) }

// Mode is the kind of a file, as git records it.
type Mode uint32

// The modes of a [File].
const (
	ModeFile       Mode = 0o100644
	ModeExecutable Mode = 0o100755
	ModeSymlink    Mode = 0o120000
	ModeSubmodule  Mode = 0o160000

	modeDir     Mode = 0o040000
	modeSpecial Mode = 0o010000 // a pipe, socket or device, which git cannot hold
	modeLocked  Mode = 0o020000 // whatever lies in a folder that cannot be read
)

// IsRegular reports whether the mode is that of an ordinary file, executable or not.
func (m Mode) IsRegular() bool { return m == ModeFile || m == ModeExecutable }

// File is one path of a tree. The Blob of a symbolic link holds its target;
// that of a submodule names a commit of another repository.
type File struct {
	Path string `json:"path"`
	Blob ID     `json:"blob"`
	Mode Mode   `json:"mode"`
}

// Paths returns the files' paths, in their order.
func Paths(files []File) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// search finds where name is, or would be, in sorted files.
func search(files []File, name string) (int, bool) {
	return slices.BinarySearchFunc(files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
}

// lookup returns the file called name, or the zero File.
func lookup(files []File, name string) File {
	if i, ok := search(files, name); ok {
		return files[i]
	}
	return File{}
}

// below returns the range of sorted files that lie inside the folder dir.
func below(files []File, dir string) (start, end int) {
	start, _ = search(files, dir+"/")
	end, _ = search(files, dir+"0") // '0' follows '/'
	return start, end
}

// validPath reports whether a tree may hold name: it stays inside the
// checkout, and outside any git directory.
func validPath(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if slices.Contains([]string{"", ".", ".."}, part) || isDotGit(part) || strings.ContainsRune(part, 0) {
			return false
		}
	}
	return true
}

func isDotGit(name string) bool { return strings.EqualFold(name, ".git") }

func isAttributes(name string) bool {
	return strings.HasSuffix(name, ".gitattributes") && path.Base(name) == ".gitattributes"
}

// within reports whether the slash-separated name is dir or lies inside it.
func within(name, dir string) bool {
	return strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}
