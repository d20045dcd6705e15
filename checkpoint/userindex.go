package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// readUserIndex returns the user's index, parsing it only if it has changed.
func (r *Repo) readUserIndex(ctx context.Context) (*index, error) {
	if r.Head == "" {
		return &index{}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	name := filepath.Join(r.gitDir, "index")
	info, _ := os.Stat(name)
	if x := r.userIndex; x != nil && x.file != nil && info != nil && os.SameFile(info, x.file) && info.ModTime().Equal(x.file.ModTime()) && info.Size() == x.file.Size() {
		return x, nil
	}
	x, err := r.readIndex(name)
	if err != nil {
		if x, err = r.listUserIndex(ctx); err != nil {
			return nil, fmt.Errorf("read the index: %w", err)
		}
		x.file = info
	}
	r.userIndex = x
	return x, nil
}

// listUserIndex has git read the index. The folders of a sparse index are
// expanded here, since git touches the user's objects when it does that.
func (r *Repo) listUserIndex(ctx context.Context) (*index, error) {
	args := listIndex
	if r.config.flag("index.sparse", false) {
		args = append(slices.Clip(args), "--sparse")
	}
	out, err := gitcmd.Run(ctx, r.Root, args...)
	if err != nil {
		return nil, err
	}
	listed, x := parseListing(out), &index{}
	for i, f := range listed.files {
		if f.Mode != modeDir {
			x.add(f, stat{}, listed.sparse[i])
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
	// Nearly always it is as in Head, and one listing serves them all.
	if inHead, err := (treeFS{ctx, r, r.Head}).find(strings.TrimSuffix(dir.Path, "/"), false, false); err == nil && inHead.Blob == dir.Blob {
		files, err := r.Files(ctx, r.Head)
		start, end := below(files, strings.TrimSuffix(dir.Path, "/"))
		return files[start:end], err
	}
	files, err := r.Files(ctx, dir.Blob)
	files = slices.Clone(files)
	for i := range files {
		files[i].Path = dir.Path + files[i].Path
	}
	return files, err
}

// listIndex has git list an index that parseIndex cannot read.
var listIndex = []string{"ls-files", "-z", "--stage", "-t"}

func parseListing(out []byte) *index {
	x := &index{}
	for _, line := range gitcmd.Records(out) { // TAG MODE ID STAGE\tPATH
		info, name, _ := strings.Cut(line, "\t")
		if f := strings.Fields(info); len(f) == 4 && (len(x.files) == 0 || x.files[len(x.files)-1].Path != name) {
			x.add(File{Path: name, Blob: ID(f[2]), Mode: parseMode(f[1])}, stat{}, f[0] == "S")
		}
	}
	return x
}
