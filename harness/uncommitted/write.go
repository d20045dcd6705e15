// Package uncommitted records how the tree that a run starts from differs from its commit, and rebuilds that tree from the record.
package uncommitted

import (
	"bytes"
	"cmp"
	"context"
	"path"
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

// baseList is base.json: the uncommitted files that base.patch leaves out. A run with none has no such file.
type baseList struct {
	SchemaVersion int        `json:"schemaVersion"`
	Files         []baseFile `json:"files"`
}

// baseFile is a file as it was at the start. It has no Blob if it had been deleted.
type baseFile struct {
	checkpoint.File
	// Reason is checkpoint.HoldsSecret or isLarge.
	Reason string `json:"reason"`
}

const isLarge = "is large"

// credentialFiles hold secrets that no rule could tell from other words.
var credentialFiles = strings.Fields(`.env .env.* *.env .envrc .dev.vars* .netrc .pgpass .pypirc .htpasswd *credentials *secrets
	*secrets.y*ml *secrets.json *secrets.toml *.tfvars *.tfstate *.p12 *.pfx *.jks *.keystore *.key`)

func isCredentialFile(name string) bool {
	name = strings.ToLower(path.Base(name))
	isTemplate := slices.Contains([]string{".example", ".sample", ".template"}, path.Ext(name))
	return !isTemplate && slices.ContainsFunc(credentialFiles, func(glob string) bool { ok, _ := path.Match(glob, name); return ok })
}

// Write records how sum.BaseTree differs from its commit. Files that hold a secret or are large are only named, in base.json,
// and the rest is in base.patch. It returns the paths of those that hold a secret.
func Write(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary, mask *secret.Masker) (secretFiles []string, err error) {
	b := &basePatch{repo: repo, mask: mask, to: sum.BaseTree, list: baseList{SchemaVersion: trace.SchemaVersion}}
	if b.from, err = committedTree(ctx, repo, sum); err != nil {
		return nil, err
	}
	patch, err := b.build(ctx)
	if err == nil && len(b.list.Files) > 0 {
		err = trace.WriteJSON(rec.Run(checkpoint.UnstoredList), b.list)
	}
	if err != nil {
		return nil, err
	}
	return b.secretFiles, trace.WriteFile(record.BasePatchFile(rec), patch)
}

// basePatch is base.patch in the making.
type basePatch struct {
	repo     *checkpoint.Repo
	mask     *secret.Masker
	from, to checkpoint.ID
	// list has the files that are left out, and undo the same files as they are committed.
	list        baseList
	undo        []checkpoint.File
	secretFiles []string
}

func (b *basePatch) build(ctx context.Context) ([]byte, error) {
	changes, err := b.repo.Diff(ctx, b.from, b.to)
	if err == nil {
		changes, err = b.choose(ctx, changes)
	}
	if err != nil {
		return nil, err
	}
	patch, err := b.make(ctx)
	if err == nil && len(patch) > maxStoredWhole+maxStoredEdits {
		changes = b.dropLongEdits(changes, patch)
		patch, err = b.make(ctx)
	}
	if err != nil {
		return nil, err
	}
	leaking, err := b.leaking(ctx, changes, patch)
	if err != nil || len(leaking) == 0 {
		return patch, err
	}
	for _, c := range leaking {
		b.leaveOut(c, checkpoint.HoldsSecret)
	}
	return b.make(ctx)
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
	sizes, err := b.repo.Sizes(ctx, old)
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
		case isCredentialFile(c.Path) || b.mask.String(c.Path) != c.Path:
			b.leaveOut(c, checkpoint.HoldsSecret)
		case isWhole(c) && whole > maxStoredWhole || c.Size > maxSearched:
			b.leaveOut(c, isLarge)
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
			b.leaveOut(c, isLarge)
		} else {
			kept = append(kept, c)
		}
	}
	return kept
}

func (b *basePatch) leaveOut(c checkpoint.Change, reason string) {
	now := checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode}
	if c.New != "" { // a name that is gone is one that the commit has
		now.Path = strings.ToValidUTF8(b.mask.String(c.Path), secret.Mask)
	}
	b.list.Files = append(b.list.Files, baseFile{File: now, Reason: reason})
	b.undo = append(b.undo, checkpoint.File{Path: cmp.Or(c.OldPath, c.Path), Blob: c.Old, Mode: c.OldMode})
	if c.OldPath != "" {
		b.list.Files = append(b.list.Files, baseFile{File: checkpoint.File{Path: c.OldPath}, Reason: reason})
		b.undo = append(b.undo, checkpoint.File{Path: c.Path})
	}
	if reason == checkpoint.HoldsSecret {
		b.secretFiles = append(b.secretFiles, c.Path)
	}
}

func (b *basePatch) make(ctx context.Context) (patch []byte, err error) {
	repo, tree := b.repo, b.to
	if len(b.undo) > 0 {
		if tree, err = repo.Overlay(ctx, tree, b.undo); err != nil {
			return nil, err
		}
	}
	return repo.Patch(ctx, b.from, tree)
}

// leaking returns the changes that put a secret in patch, on a new line, an old one or one beside them.
func (b *basePatch) leaking(ctx context.Context, changes []checkpoint.Change, patch []byte) ([]checkpoint.Change, error) {
	var blobs []checkpoint.ID
	for _, c := range changes {
		blobs = append(blobs, c.Old, c.New)
	}
	secrets := map[checkpoint.ID][]string{}
	blobs = slices.DeleteFunc(blobs, func(id checkpoint.ID) bool { return id == "" })
	err := b.repo.ReadBlobs(ctx, blobs, maxSearched, func(id checkpoint.ID, data []byte) error {
		secrets[id] = b.mask.Find(string(data))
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
