package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"gateloop/executor/proc"
)

// merged is a change carried over to another tree.
type merged struct {
	// edits turn that tree into the result, as in [Store.Overlay].
	edits []File
	// combined names the files that both sides had edited, and conflicts those that could not be merged.
	combined, conflicts []string
	// renamed has the old name of each file that the edits move, by its new one.
	renamed map[string]string
}

// Merge returns ours with the change from base to theirs carried over to it, or else the files in conflict.
func (s *Store) Merge(ctx context.Context, base, ours, theirs ID) (tree ID, conflicts []string, err error) {
	if tree, conflicts, err = s.MergeWhatFits(ctx, base, ours, theirs); len(conflicts) > 0 {
		tree = ""
	}
	return tree, conflicts, err
}

// MergeWhatFits is Merge that leaves the files in conflict as ours has them, and carries over the rest.
func (s *Store) MergeWhatFits(ctx context.Context, base, ours, theirs ID) (tree ID, conflicts []string, err error) {
	m, err := s.merge(ctx, base, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	tree, err = s.Overlay(ctx, ours, m.edits)
	return tree, m.conflicts, err
}

// merge carries the change from base to theirs over to ours, following either
// side's renames. What ours has already is no conflict.
func (s *Store) merge(ctx context.Context, base, ours, theirs ID) (m merged, err error) {
	changes, err := s.Diff(ctx, base, theirs)
	if err != nil {
		return m, err
	}
	files, err := s.Files(ctx, ours)
	if err != nil {
		return m, err
	}
	m.renamed = map[string]string{}
	renames := sync.OnceValues(func() (map[string]string, error) {
		changes, err := s.Diff(ctx, base, ours)
		to := map[string]string{}
		for _, c := range changes {
			if c.Status == Renamed {
				to[c.OldPath] = c.Path
			}
		}
		return to, err
	})
	for _, c := range changes {
		from, to := c.Path, c.Path
		if c.Status == Renamed {
			from = c.OldPath
		}
		mine := lookup(files, from)
		switch {
		case mine.Blob != "" || c.Status == Added:
		case c.Status == Renamed:
			mine = lookup(files, to)
		default:
			moved, err := renames()
			if err != nil {
				return m, err
			}
			// A file that was moved to where the change adds one is the change's own doing.
			if name := moved[from]; name != "" && !slices.ContainsFunc(changes, func(c Change) bool { return c.Path == name }) {
				if mine, to = lookup(files, name), name; c.Status == Deleted {
					m.conflicts = append(m.conflicts, c.Path)
					continue
				}
			}
		}
		result, clean, err := s.mergeFile(ctx, File{Blob: c.Old, Mode: c.OldMode}, mine, File{Blob: c.New, Mode: c.NewMode})
		if err != nil {
			return m, err
		}
		result.Path = to
		there := lookup(files, to)
		if occupied := there.Blob != "" && there != mine && there != result; !clean || occupied {
			m.conflicts = append(m.conflicts, c.Path)
			continue
		}
		if mine.Blob != "" && mine.Path != to {
			m.edits, m.renamed[to] = append(m.edits, File{Path: mine.Path}), mine.Path
		}
		if there.Blob != result.Blob || there.Mode != result.Mode {
			if m.edits = append(m.edits, result); result.Blob != c.New && mine.Blob != c.Old {
				m.combined = append(m.combined, to)
			}
		}
	}
	m.conflicts = append(m.conflicts, displaced(files, m.edits)...)
	slices.Sort(m.conflicts)
	m.conflicts = slices.Compact(m.conflicts)
	return m, nil
}

// displaced names the files that edits would remove without saying so: by
// putting a folder in a file's place, or the reverse.
func displaced(files, edits []File) (names []string) {
	edited := map[string]bool{}
	for _, e := range edits {
		edited[e.Path] = true
	}
	after := overlay(files, edits)
	for _, f := range files {
		if !edited[f.Path] && lookup(after, f.Path).Blob == "" {
			names = append(names, f.Path)
		}
	}
	return names
}

// pick returns whichever side differs from base, unless both do, and differently.
func pick[T comparable](base, ours, theirs T) (result T, ok bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// mergeFile merges the blobs and modes of three versions. An absent one is the zero File.
func (s *Store) mergeFile(ctx context.Context, base, ours, theirs File) (result File, clean bool, err error) {
	ours.Path = ""
	if result, ok := pick(base, ours, theirs); ok {
		return result, true, nil
	}
	if !base.Mode.IsRegular() || !ours.Mode.IsRegular() || !theirs.Mode.IsRegular() {
		return result, false, nil
	}
	result.Mode, _ = pick(base.Mode, ours.Mode, theirs.Mode) // there are only two
	if result.Blob, clean = pick(base.Blob, ours.Blob, theirs.Blob); clean {
		return result, true, nil
	}
	var versions [3][]byte
	for i, id := range []ID{base.Blob, ours.Blob, theirs.Blob} {
		if versions[i], err = s.ReadBlob(ctx, id); err != nil {
			return result, false, err
		}
	}
	data, clean, err := s.mergeText(ctx, versions[0], versions[1], versions[2])
	if clean {
		result.Blob, err = s.writeObject("blob", data)
	}
	return result, clean, err
}

// mergeText merges three versions of a file, unless the edits overlap or the file is binary.
func (s *Store) mergeText(ctx context.Context, base, ours, theirs []byte) (result []byte, clean bool, err error) {
	dir, remove, err := s.scratch()
	if err != nil {
		return nil, false, err
	}
	defer remove()
	args := []string{"merge-file", "-p", "-q"}
	for i, data := range [][]byte{ours, base, theirs} {
		args = append(args, filepath.Join(dir, strconv.Itoa(i)))
		if err := os.WriteFile(args[len(args)-1], data, 0o600); err != nil {
			return nil, false, err
		}
	}
	result, err = s.git(ctx, call{}, args...)
	if exit := new(proc.ExitError); errors.As(err, &exit) {
		return nil, false, ctx.Err()
	}
	return result, err == nil, err
}
