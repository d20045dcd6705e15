package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// Patch returns the difference between two trees as `git apply` takes it.
func (s *Store) Patch(ctx context.Context, from, to ID) ([]byte, error) {
	if from == to {
		return nil, nil
	}
	changes, err := s.Diff(ctx, from, to)
	if err != nil {
		return nil, err
	}
	diff := func(options ...string) ([]byte, error) {
		patch, err := s.printPatch(ctx, changes, diffArgs(from, to, options...))
		return quoteHeaders(patch), err
	}
	patch, err := diff("--binary")
	if err != nil || !bytes.Contains(patch, []byte("\nrename from ")) {
		return patch, err
	}
	before, err := s.Files(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := s.Files(ctx, to)
	if err != nil {
		return nil, err
	}
	// `git apply` refuses to put a folder where a link was, or the reverse, by way of a rename.
	if linkBecomesFolder(before, after) || linkBecomesFolder(after, before) {
		return diff("--binary", "--no-renames")
	}
	return patch, nil
}

// maxComparedSize is the size past which a file counts as binary. Comparing its lines would take many times as much memory.
const maxComparedSize = 32 << 20

// printPatch runs the git command that prints the patch of changes.
func (s *Store) printPatch(ctx context.Context, changes []Change, args []string) ([]byte, error) {
	var total int64
	var attributes []byte
	for _, c := range changes {
		// Asked for a binary patch, git goes by attributes and not by core.bigFileThreshold.
		if total += c.Size; c.Size > maxComparedSize {
			pattern := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace("/" + c.Path)
			attributes = fmt.Appendf(attributes, "%s -diff\n", gitcmd.Quote(pattern))
		}
	}
	if total <= maxComparedSize {
		return s.git(ctx, call{}, args...)
	}
	// A large patch goes through a file, as a buffer that grows leaves several times its size behind.
	dir, remove, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	rules, patch := filepath.Join(dir, "attributes"), filepath.Join(dir, "patch")
	if err := os.WriteFile(rules, attributes, 0o600); err != nil {
		return nil, err
	}
	if _, err := s.git(ctx, call{}, slices.Concat([]string{"-c", "core.attributesFile=" + rules, args[0], "--output=" + patch}, args[1:])...); err != nil {
		return nil, err
	}
	return os.ReadFile(patch)
}

func linkBecomesFolder(before, after []File) bool {
	return slices.ContainsFunc(before, func(f File) bool {
		if f.Mode != ModeSymlink {
			return false
		}
		start, end := below(after, f.Path)
		return start < end
	})
}

// quoteHeaders quotes the paths in which a folder's name ends in a space.
// Unquoted, older versions of `git apply` cannot tell where the first of the two ends.
func quoteHeaders(patch []byte) []byte {
	if !bytes.Contains(patch, []byte(" /")) {
		return patch
	}
	out := make([]byte, 0, len(patch))
	for line := range bytes.Lines(patch) {
		if names, ok := bytes.CutPrefix(line, []byte("diff --git a/")); ok && bytes.Contains(names, []byte(" /")) {
			if name := string(names[:max(len(names)-len(" b/\n"), 0)/2]); string(names) == name+" b/"+name+"\n" {
				line = []byte(`diff --git "a/` + name + `" "b/` + name + "\"\n")
			}
		}
		out = append(out, line...)
	}
	return out
}

// PatchTree returns tree with a patch applied.
func (s *Store) PatchTree(ctx context.Context, tree ID, patch []byte) (ID, error) {
	if len(bytes.TrimSpace(patch)) == 0 {
		return tree, nil
	}
	files, err := s.Files(ctx, tree)
	if err != nil {
		return "", err
	}
	// Reversed, the patch names the files that it starts from. The store needs its own copies to work alone.
	touched, err := s.git(ctx, call{stdin: patch}, "apply", "--numstat", "-z", "--reverse", "--whitespace=nowarn")
	if err != nil {
		return "", err
	}
	for _, record := range gitcmd.Records(touched) { // ADDED\tREMOVED\tPATH
		fields := strings.SplitN(record, "\t", 3)
		if f := lookup(files, fields[len(fields)-1]); f.Blob != "" && f.Mode != ModeSubmodule {
			if err := s.copyToStore(ctx, f.Blob); err != nil {
				return "", err
			}
		}
	}
	patched, err := s.editIndex(ctx, files, func(index string) error {
		_, err := s.git(ctx, call{index: index, stdin: patch, alone: true}, "apply", "--cached", "--whitespace=nowarn")
		return err
	})
	if err != nil {
		return "", err
	}
	return s.writeTree(ctx, patched, tree)
}
