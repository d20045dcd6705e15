package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
)

const (
	// maxStoredWhole bounds the files that base.patch holds whole, which are the new, deleted and binary ones, all together.
	maxStoredWhole = 256 << 10
	// maxStoredEdits bounds what it holds of the other files, all together.
	maxStoredEdits = 1 << 20
	// maxSearched bounds an edited file that is searched for secrets, as it must be to be stored.
	maxSearched = 16 << 20
)

// credentialFiles hold secrets that no rule could tell from other words.
var credentialFiles = strings.Fields(`.env .env.* *.env .envrc .dev.vars* .netrc .pgpass .pypirc .htpasswd *credentials *secrets *secrets.y*ml *secrets.json *secrets.toml
	*.tfvars *.tfstate *.p12 *.pfx *.jks *.keystore *.key`)

func isCredentialFile(name string) bool {
	name = strings.ToLower(path.Base(name))
	isTemplate := slices.Contains([]string{".example", ".sample", ".template"}, path.Ext(name))
	return !isTemplate && slices.ContainsFunc(credentialFiles, func(glob string) bool { ok, _ := path.Match(glob, name); return ok })
}

// writeUncommitted records how the tree that the run starts from differs from its commit.
// Files that hold a secret or are large are only named, in base.json, and the rest is in base.patch.
func (r *run) writeUncommitted(ctx context.Context) error {
	sum := &r.state.Summary
	committed, err := committedTree(ctx, r.repo, sum)
	if err != nil {
		return err
	}
	changes, err := r.repo.Diff(ctx, committed, sum.BaseTree)
	if err != nil {
		return err
	}
	base := &basePatch{run: r, from: committed, list: record.BaseList{SchemaVersion: trace.SchemaVersion}}
	if changes, err = base.choose(ctx, changes); err != nil {
		return err
	}
	patch, err := base.make(ctx)
	if err == nil && len(patch) > maxStoredWhole+maxStoredEdits {
		changes = base.dropLongEdits(changes, patch)
		patch, err = base.make(ctx)
	}
	if err != nil {
		return err
	}
	leaking, err := r.leaking(ctx, changes, patch)
	if err == nil && len(leaking) > 0 {
		for _, c := range leaking {
			base.leaveOut(c, record.HoldsSecret)
		}
		patch, err = base.make(ctx)
	}
	if err == nil && len(base.list.Files) > 0 {
		err = trace.WriteJSON(r.record.Run(record.BaseListName), base.list)
	}
	if err != nil {
		return err
	}
	return trace.WriteFile(record.BasePatchFile(r.record), patch)
}

// basePatch is base.patch in the making.
type basePatch struct {
	run  *run
	from checkpoint.ID
	// list has the files that are left out, and undo the same files as they are committed.
	list record.BaseList
	undo []checkpoint.File
}

// choose leaves out the changes that their name or size rules out, and returns the others.
func (b *basePatch) choose(ctx context.Context, changes []checkpoint.Change) (chosen []checkpoint.Change, err error) {
	isWhole := func(c checkpoint.Change) bool {
		return c.Status == checkpoint.Added || c.Status == checkpoint.Deleted || c.Binary
	}
	var old []checkpoint.ID // which the patch would hold too
	var at []int
	for i, c := range changes {
		if isWhole(c) && c.Old != "" {
			old, at = append(old, c.Old), append(at, i)
		}
	}
	sizes, err := b.run.repo.Sizes(ctx, old)
	if err != nil {
		return nil, err
	}
	for n, i := range at {
		changes[i].Size += sizes[n]
	}
	slices.SortStableFunc(changes, func(a, b checkpoint.Change) int { return cmp.Compare(a.Size, b.Size) })
	var whole int64
	for _, c := range changes {
		if isWhole(c) {
			whole += c.Size + int64(len(c.Path))
		}
		switch {
		case isCredentialFile(c.Path) || b.run.mask.String(c.Path) != c.Path:
			b.leaveOut(c, record.HoldsSecret)
		case isWhole(c) && whole > maxStoredWhole || c.Size > maxSearched:
			b.leaveOut(c, record.IsLarge)
		default:
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

// dropLongEdits leaves out the edited files that take the most room in patch, and returns the other changes.
func (b *basePatch) dropLongEdits(changes []checkpoint.Change, patch []byte) []checkpoint.Change {
	lengths, blobs := map[string]int{}, "" // by OLD..NEW, as a file's index line has it
	for line := range bytes.Lines(patch) {
		if rest, ok := bytes.CutPrefix(line, []byte("index ")); ok {
			blobs, _, _ = strings.Cut(strings.TrimSpace(string(rest)), " ")
		}
		lengths[blobs] += len(line)
	}
	length := func(c checkpoint.Change) int { return lengths[string(c.Old+".."+c.New)] }
	slices.SortStableFunc(changes, func(a, b checkpoint.Change) int { return cmp.Compare(length(a), length(b)) })
	var kept []checkpoint.Change
	total := 0
	for _, c := range changes {
		if total += length(c); total > maxStoredEdits {
			b.leaveOut(c, record.IsLarge)
		} else {
			kept = append(kept, c)
		}
	}
	return kept
}

func (b *basePatch) leaveOut(c checkpoint.Change, reason string) {
	now := checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode}
	if c.New != "" { // a name that is gone is one that the commit has
		now.Path = strings.ToValidUTF8(b.run.mask.String(c.Path), secret.Mask)
	}
	b.list.Files = append(b.list.Files, record.BaseFile{File: now, Reason: reason})
	b.undo = append(b.undo, checkpoint.File{Path: cmp.Or(c.OldPath, c.Path), Blob: c.Old, Mode: c.OldMode})
	if c.OldPath != "" {
		b.list.Files = append(b.list.Files, record.BaseFile{File: checkpoint.File{Path: c.OldPath}, Reason: reason})
		b.undo = append(b.undo, checkpoint.File{Path: c.Path})
	}
	if reason == record.HoldsSecret {
		b.run.secretFiles = append(b.run.secretFiles, c.Path)
	}
}

func (b *basePatch) make(ctx context.Context) (patch []byte, err error) {
	repo, tree := b.run.repo, b.run.state.Summary.BaseTree
	if len(b.undo) > 0 {
		if tree, err = repo.Overlay(ctx, tree, b.undo); err != nil {
			return nil, err
		}
	}
	return repo.Patch(ctx, b.from, tree)
}

// leaking returns the changes that put a secret in patch, on a new line, an old one or one beside them.
func (r *run) leaking(ctx context.Context, changes []checkpoint.Change, patch []byte) ([]checkpoint.Change, error) {
	var blobs []checkpoint.ID
	for _, c := range changes {
		blobs = append(blobs, c.Old, c.New)
	}
	secrets := map[checkpoint.ID][]string{}
	blobs = slices.DeleteFunc(blobs, func(id checkpoint.ID) bool { return id == "" })
	err := r.repo.ReadBlobs(ctx, blobs, maxSearched, func(id checkpoint.ID, data []byte) error {
		secrets[id] = r.mask.Find(string(data))
		for _, entry := range secret.Settings(string(data)) {
			_, value, _ := strings.Cut(entry, "=")
			secrets[id] = append(secrets[id], value)
		}
		return nil
	})
	return slices.DeleteFunc(changes, func(c checkpoint.Change) bool {
		lines := strings.Fields(strings.Join(slices.Concat(secrets[c.Old], secrets[c.New]), "\n"))
		return !slices.ContainsFunc(lines, func(line string) bool { return c.Binary || bytes.Contains(patch, []byte(line)) })
	}), err
}

// committedTree returns the tree of the commit that a run started on. Outside git, that is the base tree itself.
func committedTree(ctx context.Context, repo *checkpoint.Repo, sum *record.Summary) (checkpoint.ID, error) {
	if sum.BaseCommit == "" {
		return sum.BaseTree, nil
	}
	return repo.TreeOf(ctx, sum.BaseCommit)
}

// ErrFileNeeded is in the error of a [StartTree] that lacks only a file which the record does not hold.
var ErrFileNeeded = errors.New("put it in this checkout as it was then")

// StartTree rebuilds in repo's store the tree that a run started from. dir is its runs/ID folder.
// The files that base.patch leaves out are taken from the store, or else from the checkout.
func StartTree(ctx context.Context, repo *checkpoint.Repo, dir string, sum *record.Summary) (checkpoint.ID, error) {
	committed, err := committedTree(ctx, repo, sum)
	if err != nil {
		return "", err
	}
	patch, err := os.ReadFile(filepath.Join(dir, record.BasePatchName))
	if err != nil {
		return "", err
	}
	tree, err := repo.PatchTree(ctx, committed, patch)
	if err != nil {
		return "", err
	}
	var list record.BaseList
	if err := trace.ReadJSON(filepath.Join(dir, record.BaseListName), &list); errors.Is(err, fs.ErrNotExist) {
		return tree, nil
	} else if err != nil {
		return "", err
	}
	known, _ := repo.Files(ctx, sum.BaseTree) // the store may have lost it
	if files, err := findFiles(list, known); err == nil {
		if whole, err := repo.Overlay(ctx, tree, files); err == nil {
			return whole, nil
		}
	}
	current, err := repo.Snapshot(ctx)
	if err == nil {
		known, err = repo.Files(ctx, current)
	}
	if err != nil {
		return "", err
	}
	files, err := findFiles(list, known)
	if err != nil {
		return "", err
	}
	return repo.Overlay(ctx, tree, files)
}

// findFiles returns the listed files, if known has the content of each. It also gives back the names that are masked.
func findFiles(list record.BaseList, known []checkpoint.File) (files []checkpoint.File, err error) {
	names := map[checkpoint.ID][]string{}
	for _, f := range known {
		names[f.Blob] = append(names[f.Blob], f.Path)
	}
	for _, f := range list.Files {
		start, _, masked := strings.Cut(f.Path, secret.Mask)
		i := slices.IndexFunc(names[f.Blob], func(name string) bool { return !masked || strings.HasPrefix(name, start) })
		switch {
		case f.Blob == "":
		case i < 0:
			return nil, fmt.Errorf("the record does not keep your uncommitted %q, which %s: %w", f.Path, f.Reason, ErrFileNeeded)
		case masked:
			f.Path = names[f.Blob][i]
			names[f.Blob] = slices.Delete(names[f.Blob], i, i+1)
		}
		files = append(files, f.File)
	}
	return files, nil
}
