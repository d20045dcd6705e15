package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"gateloop/checkpoint/internal/gitcmd"
)

// keepFiltered carries what a clean filter hides from git, such as a notebook's outputs, over to the staged files.
// No blob has it: it is the difference between the user's file and a fresh checkout of that file's blob.
func (in *installation) keepFiltered(ctx context.Context) error {
	r := in.repo
	filtered, err := in.filteredFiles(ctx)
	if err != nil || len(filtered) == 0 {
		return err
	}
	stage := filepath.Join(r.Root, stageDir, "old")
	if err := os.MkdirAll(stage, 0o777); err != nil {
		return err
	}
	if err := r.extract(ctx, r.Root, stage, filtered, in.files); err != nil {
		return err
	}
	becomes := map[string]File{} // by the name that the user's file has now
	for _, e := range in.edits {
		if e.Mode.IsRegular() {
			becomes[cmp.Or(in.renamed[e.Path], e.Path)] = e
		}
	}
	var lost []string
	for _, f := range filtered {
		kept, err := in.keepHidden(ctx, f.Path, becomes[f.Path])
		if err != nil {
			return err
		} else if !kept {
			lost = append(lost, f.Path)
		}
	}
	if len(lost) > 0 {
		return &ConflictError{lost, filteredOut}
	}
	return nil
}

// filteredFiles returns the edited files that have a filter, and differ on disk from their blobs.
func (in *installation) filteredFiles(ctx context.Context) ([]File, error) {
	r := in.repo
	var differing []File
	for name, found := range in.found {
		if f := lookup(in.files, name); f.Mode.IsRegular() && found.exists() && found.raw != f.Blob {
			differing = append(differing, f)
		}
	}
	if len(differing) == 0 || !r.config.filters {
		return nil, nil
	}
	slices.SortFunc(differing, byPath)
	out, err := r.git(ctx, call{workTree: r.Root, stdin: gitcmd.Terminated(Paths(differing), 0)}, "check-attr", "-z", "--stdin", "filter")
	return filesWhere(differing, out, func(filter string) bool { return !slices.Contains([]string{"unspecified", "unset", "lfs"}, filter) }), err
}

// keepHidden merges what only the user's file name has into the staged file next, which is zero if the change deletes it.
func (in *installation) keepHidden(ctx context.Context, name string, next File) (kept bool, err error) {
	r := in.repo
	onDisk, err := readRegular(filepath.Join(r.Root, name))
	if err != nil {
		return false, err
	}
	known, err := readRegular(filepath.Join(r.Root, stageDir, "old", name))
	if same := bytes.Equal(onDisk, known); err != nil || same || next.Path == "" {
		return same, err
	}
	staged := filepath.Join(r.Root, stageDir, "new", next.Path)
	changed, err := readRegular(staged)
	if err != nil {
		return false, err
	}
	merged, clean := onDisk, bytes.Equal(changed, known)
	if !clean {
		if merged, clean, err = r.mergeText(ctx, known, onDisk, changed); !clean {
			return false, err
		}
	}
	// Git must see in the merged file just what was judged.
	var blob bytes.Buffer
	hash := call{workTree: r.Root, stdin: merged, stdout: &blob}
	if err := r.convert(ctx, hash, filepath.Dir(staged), "hash-object", "--stdin", "--path="+next.Path); err != nil {
		return false, err
	}
	return ID(bytes.TrimSpace(blob.Bytes())) == next.Blob, os.WriteFile(staged, merged, 0o666)
}
