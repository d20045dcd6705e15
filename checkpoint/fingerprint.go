package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// Fingerprint is the state of the user's git directory, by part: "HEAD", each
// ref by its full name, "config", "info/exclude", "info/attributes",
// "hooks/NAME" and "index". It leaves out what editors change unasked: remote
// branches, which they fetch, and the index's record of file times.
type Fingerprint map[string]string

// Changed names the parts that differ in later, sorted.
func (f Fingerprint) Changed(later Fingerprint) []string {
	var names []string
	for name, value := range f {
		if later[name] != value {
			names = append(names, name)
		}
	}
	for name := range later {
		if _, ok := f[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Advanced returns the name of the branch that is checked out in both
// fingerprints, or "HEAD" if none is, provided that it gained commits on top
// and lost none. Otherwise it returns "".
func (r *Repo) Advanced(ctx context.Context, before, after Fingerprint) string {
	name, onBranch := strings.CutPrefix(before["HEAD"], "ref: ")
	if !onBranch {
		name = "HEAD"
	} else if before["HEAD"] != after["HEAD"] {
		return ""
	}
	if from, to := ID(before[name]), ID(after[name]); from != to && r.isAncestor(ctx, from, to) {
		return name
	}
	return ""
}

// Fingerprint records the user's git directory. It does not look at the working tree.
func (r *Repo) Fingerprint(ctx context.Context) (Fingerprint, error) {
	f := Fingerprint{}
	if r.Head == "" {
		return f, nil
	}
	refs, err := r.readRefs(ctx)
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if ref.current {
			f["HEAD"] = "ref: " + ref.name
		}
		if !within(ref.name, "refs/remotes") && !within(ref.name, "refs/prefetch") {
			f[ref.name] = string(ref.id)
		}
	}
	if f["HEAD"] == "" {
		detached, err := checkedOut(ctx, r.gitDir)
		if err != nil {
			return nil, fmt.Errorf("read HEAD: %w", err)
		}
		f["HEAD"] = string(detached)
	}
	if f["refs/stash"] != "" { // dropping any stash but the newest changes only the log
		stashes, err := gitcmd.Run(ctx, r.Root, listStashes...)
		if err != nil {
			return nil, fmt.Errorf("list the stashes: %w", err)
		}
		f["refs/stash"] += fmt.Sprintf(" %.12x", sha256.Sum256(stashes))
	}
	f["config"] = digestFiles(filepath.Join(r.commonDir, "config"), filepath.Join(r.gitDir, "config.worktree"))
	for _, name := range []string{"info/exclude", "info/attributes"} {
		f[name] = digestFiles(filepath.Join(r.commonDir, name))
	}
	hooks := r.HooksDir()
	entries, _ := os.ReadDir(hooks)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && !e.IsDir() && !strings.HasSuffix(e.Name(), ".sample") {
			f["hooks/"+e.Name()] = fmt.Sprint(info.Mode(), " ", digestFiles(filepath.Join(hooks, e.Name())))
		}
	}
	x, err := r.readUserIndex(ctx)
	if err != nil {
		return nil, err
	}
	staged, entry := sha256.New(), []byte(nil)
	for _, file := range x.files {
		entry = append(append(append(entry[:0], file.Path...), 0, byte(file.Mode), byte(file.Mode>>8)), file.Blob...)
		staged.Write(entry)
	}
	f["index"] = hex.EncodeToString(staged.Sum(nil)[:12])
	return f, nil
}

// digestFiles hashes the content of the files that exist, or returns "" if none does.
func digestFiles(names ...string) string {
	var all []byte
	for _, name := range names {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			data, _ := readRegular(resolved)
			all = append(all, data...)
		}
	}
	if len(all) == 0 {
		return ""
	}
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:12])
}
