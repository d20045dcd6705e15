// Package delta shows a change as code: both trees, with their imports resolved and their files parsed on demand.
package delta

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/imports"
	"gateloop/evidence/index"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/evidence/syntax"
	"gateloop/internal/text"
)

// A Delta is a change between two trees. It serves one request, under the context that opened it, and is safe for concurrent use.
// A look-up that fails gives an empty answer and sets Err, so that callers check once, at the end.
type Delta struct {
	Old, New *Side
	Files    []File

	ctx     context.Context
	cache   *syntax.Cache
	index   func() *index.Index
	byPath  map[string]*File
	mu      sync.Mutex
	failure error
}

// A File is one changed file. Before and After are empty where it does not exist or has no parser.
type File struct {
	checkpoint.Change
	Before, After *lang.File
}

// PathBefore returns the file's path in the old tree.
func (f *File) PathBefore() string { return cmp.Or(f.OldPath, f.Path) }

// Vanishes reports whether the file's old path is gone.
func (f *File) Vanishes() bool {
	return f.Status == checkpoint.Deleted || f.Status == checkpoint.Renamed
}

// Overlaps reports whether any of the spans, which are in order, has a line from start to end.
func Overlaps(spans []checkpoint.Lines, start, end int) bool {
	i, _ := slices.BinarySearchFunc(spans, start, func(s checkpoint.Lines, line int) int { return cmp.Compare(s.Start+s.Count-1, line) })
	return i < len(spans) && spans[i].Start <= end
}

// A Side is one of the two trees.
type Side struct {
	*lang.Project
	d *Delta
}

func (d *Delta) newSide(tree fs.FS, files []checkpoint.File) *Side {
	s := &Side{imports.NewProject(tree, files), d}
	s.Sources = s
	return s
}

// Open parses the changed files. The changes lead from base to tree.
func Open(ctx context.Context, repo *checkpoint.Repo, base, tree checkpoint.ID, changes []checkpoint.Change) (*Delta, error) {
	d := &Delta{ctx: ctx, cache: syntax.NewCache(repo), byPath: map[string]*File{}, Files: make([]File, len(changes))}
	d.index = sync.OnceValue(func() *index.Index {
		ix, err := index.Open(ctx, repo, tree)
		d.fail(err)
		return ix
	})
	side := func(id checkpoint.ID) *Side {
		files, err := repo.Files(ctx, id)
		d.fail(err)
		return d.newSide(repo.FS(ctx, id), files)
	}
	d.Old, d.New = side(base), side(tree)
	var versions []checkpoint.File
	for i, change := range changes {
		d.Files[i].Change, d.byPath[change.Path] = change, &d.Files[i]
		var before, after checkpoint.File
		if change.Status != checkpoint.Added {
			before = d.Old.source(d.Files[i].PathBefore())
		}
		if change.Status != checkpoint.Deleted {
			after = d.New.source(change.Path)
		}
		versions = append(versions, before, after)
	}
	parsed := d.parse(versions)
	for i := range d.Files {
		d.Files[i].Before, d.Files[i].After = parsed[2*i], parsed[2*i+1]
	}
	d.renumber(repo)
	return d, d.Err()
}

// View returns one tree, whose index is already open, as a Side. A look-up that fails gives an empty answer.
func View(ctx context.Context, repo *checkpoint.Repo, ix *index.Index, tree checkpoint.ID) *Side {
	d := &Delta{ctx: ctx, cache: syntax.NewCache(repo), index: func() *index.Index { return ix }}
	d.New = d.newSide(repo.FS(ctx, tree), ix.Files())
	return d.New
}

// Changed returns the change to the file at path, or nil.
func (d *Delta) Changed(path string) *File { return d.byPath[path] }

// Err returns the first failure of any look-up.
func (d *Delta) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.failure, d.ctx.Err())
}

func (d *Delta) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failure = cmp.Or(d.failure, err)
}

func (d *Delta) parse(files []checkpoint.File) []*lang.File {
	parsed, err := d.cache.Parse(d.ctx, files)
	if err != nil {
		d.fail(err)
		return slices.Repeat([]*lang.File{{}}, len(files))
	}
	return parsed
}

// source returns the file at path if it is the project's own.
func (s *Side) source(path string) checkpoint.File {
	if file, ok := s.File(path); ok && !paths.IsVendored(path) {
		return file
	}
	return checkpoint.File{}
}

// Parse returns the syntax of each path, on every core. A path that is no source file gives an empty File.
func (s *Side) Parse(paths ...string) []*lang.File {
	files := make([]checkpoint.File, len(paths))
	for i, path := range paths {
		files[i], _ = s.File(path)
	}
	return s.d.parse(files)
}

// Containing returns, sorted, the project's own files that hold every identifier in name, and rarely a few more.
// Only the new tree is indexed: the old one differs from it in the changed files alone.
func (s *Side) Containing(name string) (found []string) {
	ix := s.d.index()
	if ix == nil {
		return nil
	}
	for _, f := range ix.Containing(name) {
		if (s == s.d.New || s.d.byPath[f.Path] == nil) && !paths.IsVendored(f.Path) {
			found = append(found, f.Path)
		}
	}
	if s == s.d.New {
		return found
	}
	for i := range s.d.Files {
		f := &s.d.Files[i]
		wasSearchable := f.Status != checkpoint.Added && !f.Binary && f.Size <= index.MaxFileSize && !paths.IsVendored(f.Path)
		if wasSearchable && text.HasWord(s.Read(f.PathBefore()), name) {
			found = append(found, f.PathBefore())
		}
	}
	slices.Sort(found)
	return found
}
