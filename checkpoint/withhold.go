package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/trace"
)

// UnstoredList names the file of a run's record that lists the uncommitted files which the record does not hold.
const UnstoredList = "base.json"

// HoldsSecret is the reason that the list gives for a file of which no version may be stored.
const HoldsSecret = "may hold a secret"

// withholder rewrites an agent's commits without the user's files that the record must not hold.
type withholder struct {
	repo *Repo
	// blobs are withheld under any name, and secretPaths with any content.
	blobs       map[ID]bool
	secretPaths map[string]bool
	// committed has the versions that take their place.
	committed []File
}

// withholder returns nil if the record holds all of the user's uncommitted files.
func (w *Worktree) withholder(ctx context.Context) *withholder {
	var list struct {
		Files []struct {
			File
			Reason string
		}
	}
	if trace.ReadJSON(w.site.store.Record(filepath.Base(w.site.dir)).Run(UnstoredList), &list) != nil {
		return nil
	}
	r := w.checkout.repo
	h := &withholder{repo: r, blobs: map[ID]bool{}, secretPaths: map[string]bool{}}
	for _, f := range list.Files {
		h.blobs[f.Blob], h.secretPaths[f.Path] = f.Blob != r.hashObject("blob", nil), f.Reason == HoldsSecret
	}
	if w.saved.Parent != "" {
		h.committed, _ = r.Files(ctx, w.saved.Parent) // where the commit is lost, the files are just left out
	}
	return h
}

// rewrite points refs at copies, in the store, of the commits that they have beyond known. first is the commit that the agent began on.
// It returns the copy of that, if one was made.
func (h *withholder) rewrite(ctx context.Context, c call, refs map[string]ID, known []ID, first ID) (ID, error) {
	r := h.repo
	revisions := slices.Clone(known)
	for _, id := range refs {
		revisions = append(revisions, id)
	}
	c.stdin = gitcmd.Terminated(revisions, '\n')
	commits, err := r.git(ctx, c, "rev-list", "--ignore-missing", "--topo-order", "--reverse", "--stdin")
	if err != nil {
		return "", err
	}
	if first != "" { // the store has its files
		c.stdin = append(c.stdin, "^"+first+"\n"...)
	}
	if err := r.copyObjects(ctx, c); err != nil {
		return "", err
	}
	copies := map[ID]ID{}
	for _, id := range parseIDs(commits) {
		if copies[id], err = h.copyOf(ctx, id, copies); err != nil {
			return "", err
		}
	}
	for name, id := range refs {
		if kind, _, _ := r.read(ctx, id); copies[id] == "" && kind == "commit" {
			continue // the user has it
		}
		if refs[name], err = h.copyOf(ctx, id, copies); err != nil {
			return "", err
		}
	}
	return copies[first], nil
}

// copyObjects brings into the store the objects of the revisions on c's input.
func (s *Store) copyObjects(ctx context.Context, c call) (err error) {
	if c.stdin, err = s.git(ctx, c, "rev-list", "--ignore-missing", "--objects", "--stdin"); err != nil || len(c.stdin) == 0 {
		return err
	}
	return s.stream(ctx, c, func(pack io.Reader) error { return s.unpack(ctx, pack) }, "pack-objects", "--stdout", "-q", "--window=0")
}

// copyOf returns the object that stands for id. copies has those of a commit's parents.
func (h *withholder) copyOf(ctx context.Context, id ID, copies map[ID]ID) (ID, error) {
	if known := copies[id]; known != "" {
		return known, nil
	}
	kind, data, err := h.repo.read(ctx, id)
	switch {
	case err != nil || kind == "blob":
		return id, err
	case kind == "tree":
		return h.treeWithout(ctx, id)
	}
	headers, message, _ := bytes.Cut(data, []byte("\n\n"))
	var out []byte
	for line := range bytes.SplitSeq(headers, []byte("\n")) {
		key, value, _ := bytes.Cut(line, []byte(" "))
		target := ID(value)
		switch string(key) {
		case "tree", "object":
			if target, err = h.copyOf(ctx, target, copies); err != nil {
				return "", err
			}
		case "parent":
			if copies[target] != "" {
				target = copies[target]
			}
		}
		out = fmt.Appendf(out, "%s %s\n", key, target)
	}
	return h.repo.writeObject(kind, append(append(out, '\n'), message...))
}

func (h *withholder) treeWithout(ctx context.Context, tree ID) (ID, error) {
	files, err := h.repo.Files(ctx, tree)
	if err != nil {
		return "", err
	}
	var undo []File
	for _, f := range files {
		if h.blobs[f.Blob] || h.secretPaths[f.Path] {
			old := lookup(h.committed, f.Path)
			undo = append(undo, File{f.Path, old.Blob, old.Mode})
		}
	}
	return h.repo.Overlay(ctx, tree, undo)
}
