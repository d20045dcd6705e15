package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/internal/secret"
)

// UncommittedSubject is the message of the commit that holds those of the user's uncommitted changes which a change cannot be separated from.
const UncommittedSubject = "Commit the uncommitted changes that the next commit builds on"

// UncommittedError says that a change cannot be separated from the user's uncommitted changes to Paths.
type UncommittedError struct{ Paths []string }

func (e *UncommittedError) Error() string {
	return "the change rests on your uncommitted changes to " + ListPaths(e.Paths)
}

// branchBuilder adds commits to a branch in the store.
type branchBuilder struct {
	repo              *Repo
	req               ApplyRequest
	author, committer string
	// start is the tree on the branch that the change is merged into. uncommitted has the user's uncommitted changes that are in it.
	start       ID
	uncommitted []Change
	tip         ID
	made        []newCommit
	out         ApplyResult
}

// newCommit is all that a commit holds but its parent and its committer.
type newCommit struct {
	tree            ID
	author, message string
}

func (r *Repo) newBranchBuilder(ctx context.Context, req ApplyRequest) *branchBuilder {
	b := &branchBuilder{repo: r, committer: r.identity(ctx, "GIT_COMMITTER_IDENT"), author: r.identity(ctx, "GIT_AUTHOR_IDENT")}
	if !r.userHas(ctx, req.BaseCommit) {
		if req.BaseCommit, req.Bundle = r.Head, ""; req.Onto == "" {
			b.out.Notes = []string{"the commit that the run began at is gone, so the branch starts at HEAD"}
		}
	}
	b.req, b.tip = req, cmp.Or(req.Onto, req.BaseCommit)
	return b
}

// separate sets b.start, and returns the edits that make the change on it. It leaves the
// user's uncommitted edits out, but for the files in which the change cannot be told apart from them.
func (b *branchBuilder) separate(ctx context.Context) (edits []File, err error) {
	r, from, result := b.repo, b.req.from(), b.req.Result
	if b.start, err = r.TreeOf(ctx, b.tip); err != nil {
		return nil, err
	}
	changes, err := r.Diff(ctx, from, result)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		b.out.Files = append(b.out.Files, c.Path, cmp.Or(c.OldPath, c.Path))
	}
	slices.Sort(b.out.Files)
	b.out.Files = slices.Compact(b.out.Files)
	if b.req.Since != "" {
		if from, err = r.asCommitted(ctx, from, b.out.Files); err != nil {
			return nil, err
		}
	}
	m, err := r.merge(ctx, from, b.start, result)
	if err == nil && len(m.conflicts) > 0 {
		if err = b.commitUncommitted(ctx, m.conflicts, changes); err == nil {
			m, err = r.merge(ctx, from, b.start, result)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(m.conflicts) > 0 && b.req.Onto != "":
		return nil, &ConflictError{m.conflicts, onTheBranch}
	case len(m.conflicts) > 0:
		return nil, fmt.Errorf("no branch was made: the change rests on your uncommitted changes to %s; apply it without --branch", ListPaths(m.conflicts))
	case len(b.uncommitted) > 0 && b.req.WithoutUncommitted:
		refusal := &UncommittedError{}
		for _, c := range b.uncommitted {
			refusal.Paths = append(refusal.Paths, c.Path)
		}
		return nil, refusal
	}
	return m.edits, nil
}

// asCommitted returns tree with those of the named files that LFS keeps as pointers, which is how a branch has been given them.
func (r *Repo) asCommitted(ctx context.Context, tree ID, names []string) (ID, error) {
	all, err := r.Files(ctx, tree)
	if err != nil {
		return "", err
	}
	var files []File
	for _, name := range names {
		if f := lookup(all, name); f.Blob != "" {
			files = append(files, f)
		}
	}
	if found, err := r.toPointers(ctx, files); !found {
		return tree, err
	}
	return r.Overlay(ctx, tree, files)
}

// build makes the branch's commits, if the branch may move and its tree is admitted.
func (b *branchBuilder) build(ctx context.Context, mayMove func() error) error {
	r, req := b.repo, b.req
	before, err := r.TreeOf(ctx, b.tip)
	if err != nil {
		return err
	}
	edits, err := b.separate(ctx)
	if err != nil {
		return err
	}
	final, err := r.Overlay(ctx, b.start, edits)
	if err == nil && final == before && req.Onto != "" {
		b.out.Files = []string{}
		return nil
	}
	if err == nil {
		err = mayMove()
	}
	if err == nil && req.Admit != nil {
		err = req.Admit(before, final)
	}
	if err != nil {
		return err
	}
	if committed, _ := r.TreeOf(ctx, req.BaseCommit); req.Base != committed && req.Since == "" {
		b.out.Notes = append(b.out.Notes, "the branch has your uncommitted changes only in files where the change cannot be separated from them")
	}
	usesLFS, err := r.toPointers(ctx, edits)
	if err != nil {
		return err
	}
	if final, err = r.Overlay(ctx, b.start, edits); err != nil {
		return err
	}
	if req.Bundle != "" && req.Since == "" && (usesLFS || !b.replay(ctx)) {
		b.out.Notes = append(b.out.Notes, "the agent's own commits do not fit the final change, so the branch is without them")
	}
	for _, step := range req.Steps {
		m, err := r.merge(ctx, req.from(), b.start, step.Tree)
		if err != nil {
			return err
		}
		if len(m.conflicts) > 0 || usesLFS { // it joins the next commit
			continue
		}
		tree, err := r.Overlay(ctx, b.start, m.edits)
		if err != nil {
			return err
		}
		if err := b.commit(ctx, tree, b.author, step.Message); err != nil {
			return err
		}
	}
	return b.commit(ctx, final, b.author, cmp.Or(strings.TrimSpace(req.Message), "Apply the agent's change"))
}

// commit adds a commit of tree, unless the branch is at that tree.
func (b *branchBuilder) commit(ctx context.Context, tree ID, author, message string) error {
	current, err := b.repo.TreeOf(ctx, b.tip)
	if err != nil || current == tree {
		return err
	}
	b.tip, err = b.repo.writeCommit(tree, b.tip, author, b.committer, message)
	b.made = append(b.made, newCommit{tree, author, message})
	return err
}

// commitUncommitted commits the user's uncommitted versions of those among some files that the branch has as the base commit does.
func (b *branchBuilder) commitUncommitted(ctx context.Context, paths []string, changes []Change) (err error) {
	r, before := b.repo, b.start
	var lists [3][]File
	for i, tree := range []ID{b.req.Base, b.req.BaseCommit, before} {
		if lists[i], err = r.Files(ctx, tree); err != nil {
			return err
		}
	}
	seen, committed, onBranch := lists[0], lists[1], lists[2]
	for _, c := range changes {
		if c.OldPath != "" && slices.Contains(paths, c.Path) {
			paths = append(paths, c.OldPath)
		}
	}
	var edits []File
	for _, name := range paths {
		if f := lookup(seen, name); lookup(onBranch, name) == lookup(committed, name) {
			edits = append(edits, File{name, f.Blob, f.Mode})
		}
	}
	if b.start, err = r.Overlay(ctx, before, edits); err != nil {
		return err
	}
	if b.uncommitted, err = r.Diff(ctx, before, b.start); err != nil {
		return err
	}
	return b.commit(ctx, b.start, b.author, UncommittedSubject)
}

// replay adds the agent's commits, if they fit: a straight line from the base
// that touches only files of the final change, with no secret on the way. Otherwise the history could
// carry what no gate has seen, such as a file that was added and removed again.
func (b *branchBuilder) replay(ctx context.Context) bool {
	r, req, before := b.repo, b.req, *b
	head := r.unbundle(ctx, req.Bundle)
	if head == "" {
		return true // there are only stashes or other branches
	}
	out, err := r.git(ctx, call{}, "rev-list", "--reverse", "--topo-order", string(head), "^"+string(req.BaseCommit))
	fits, parent := err == nil, req.BaseCommit
	for _, id := range parseIDs(out) {
		_, data, err := r.read(ctx, id)
		headers, message, _ := strings.Cut(string(data), "\n\n")
		inLine := err == nil && ID(commitField(data, "parent")) == parent && strings.Count(headers, "\nparent ") == 1
		fits = fits && inLine && b.replayTree(ctx, ID(commitField(data, "tree")), commitField(data, "author"), message)
		parent = id
	}
	if !fits {
		*b = before
	}
	return fits
}

// replayTree adds one of the agent's commits.
func (b *branchBuilder) replayTree(ctx context.Context, tree ID, author, message string) bool {
	files, err := b.repo.Files(ctx, tree)
	var withheld []File // from the bundle, which has them as the user last committed them
	for _, c := range b.uncommitted {
		if c.New != "" && c.OldPath == "" && lookup(files, c.Path).Blob == c.Old {
			withheld = append(withheld, File{c.Path, c.New, c.NewMode})
		}
	}
	if err == nil {
		tree, err = b.repo.Overlay(ctx, tree, withheld)
	}
	if err != nil {
		return false
	}
	m, err := b.repo.merge(ctx, b.req.Base, b.start, tree)
	if err != nil || len(m.conflicts) > 0 || slices.ContainsFunc(m.edits, func(f File) bool {
		_, ok := slices.BinarySearch(b.out.Files, f.Path)
		return !ok || b.revealsSecret(ctx, f)
	}) {
		return false
	}
	if strings.HasPrefix(author, gitcmd.OwnIdentity) || identityEnv("AUTHOR", author) == nil {
		author = b.author
	}
	if b.req.Reword != nil {
		message = b.req.Reword(message, author[:strings.LastIndex(author, ">")+1])
	}
	tree, err = b.repo.Overlay(ctx, b.start, m.edits)
	return err == nil && b.commit(ctx, tree, author, message) == nil
}

// revealsSecret reports whether a version of a file holds a secret that neither the branch has there already, nor the judged result.
func (b *branchBuilder) revealsSecret(ctx context.Context, f File) bool {
	if f.Blob == "" || f.Mode == ModeSubmodule {
		return false
	}
	data, err := b.repo.ReadBlob(ctx, f.Blob)
	if err != nil {
		return true
	}
	return slices.ContainsFunc(secret.NewMasker(os.Environ()).Find(string(data)), func(found string) bool {
		return !slices.ContainsFunc([]ID{b.start, b.req.Result}, func(tree ID) bool {
			other, _ := fs.ReadFile(b.repo.FS(ctx, tree), f.Path) // it may lack the file
			return bytes.Contains(other, []byte(found))
		})
	})
}
