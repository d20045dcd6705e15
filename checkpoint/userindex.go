package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// readUserIndex returns the user's index, asking git only if it has changed.
// The folders of a sparse index are expanded here, since git touches the user's objects when it does that.
func (r *Repo) readUserIndex(ctx context.Context) (*index, error) {
	if r.Head == "" {
		return &index{}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	info, _ := os.Stat(filepath.Join(r.gitDir, "index"))
	if x := r.userIndex; x != nil && sameVersion(info, x.file) {
		return x, nil
	}
	args, sparse := listIndex, r.config.flag("index.sparse", false)
	if sparse {
		args = append(slices.Clip(args), "--sparse")
	}
	out, err := gitcmd.Run(ctx, r.Root, args...)
	x := parseListing(out, info)
	if err == nil && sparse {
		x, err = r.expandSparse(ctx, x)
	}
	if err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	r.userIndex = x
	return x, nil
}

// sameVersion reports whether a and b, of which either may be nil, describe one file that has not been written in between.
func sameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// expandSparse puts files in the place of the folders of a sparse index.
func (r *Repo) expandSparse(ctx context.Context, listed *index) (*index, error) {
	x := &index{file: listed.file}
	for i, f := range listed.files {
		if f.Mode != modeDir {
			x.add(f, listed.stats[i], listed.sparse[i])
			continue
		}
		inside, err := r.subtree(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, f := range inside {
			x.add(f, stat{}, true)
		}
	}
	return x, nil
}

// subtree lists a folder of a sparse index, whose path ends in a slash.
func (r *Repo) subtree(ctx context.Context, dir File) ([]File, error) {
	name := strings.TrimSuffix(dir.Path, "/")
	// Nearly always it is as in Head, and one listing serves them all.
	if inHead, err := (treeFS{ctx, &r.Store, r.Head}).find(name, false, false); err == nil && inHead.file.Blob == dir.Blob {
		files, err := r.Files(ctx, r.Head)
		start, end := below(files, name)
		return files[start:end], err
	}
	files, err := r.Files(ctx, dir.Blob)
	files = slices.Clone(files)
	for i := range files {
		files[i].Path = dir.Path + files[i].Path
	}
	return files, err
}
