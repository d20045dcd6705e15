package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint/internal/gitcmd"
)

// CheckBranch refuses a name that a new branch cannot have.
func (r *Repo) CheckBranch(ctx context.Context, name string) error {
	ref := "refs/heads/" + name
	if _, err := gitcmd.Run(ctx, r.Root, "check-ref-format", ref); err != nil || name == "HEAD" || name[0] == '-' {
		return fmt.Errorf("%q cannot name a git branch: choose another", name)
	}
	// Git keeps a branch as a file, so none can be the folder of another.
	first, _, _ := strings.Cut(name, "/")
	out, err := gitcmd.Run(ctx, r.Root, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads/"+first)
	for line := range strings.Lines(string(out)) {
		if other := strings.TrimSuffix(line, "\n"); strings.HasPrefix(other+"/", name+"/") || strings.HasPrefix(name, other+"/") {
			return fmt.Errorf("the branch %s exists: choose another name", other)
		}
	}
	return err
}

// BranchRests reports whether the branch is at that commit, and checked out nowhere.
func (r *Repo) BranchRests(ctx context.Context, name string, at ID) bool {
	out, err := gitcmd.Run(ctx, r.Root, "for-each-ref", "--format=%(objectname)%(worktreepath)", "refs/heads/"+name)
	return err == nil && string(out) == string(at)+"\n"
}

// branch commits a change on top of its base commit, as a new branch of the user's.
func (r *Repo) branch(ctx context.Context, req ApplyRequest) (ApplyResult, error) {
	if req.Replaces == "" || !r.BranchRests(ctx, req.Branch, req.Replaces) {
		if err := r.CheckBranch(ctx, req.Branch); err != nil {
			return ApplyResult{}, err
		}
		req.Replaces = ""
	}
	ref := "refs/heads/" + req.Branch
	var notes []string
	if !r.userHas(ctx, req.BaseCommit) {
		req.BaseCommit, req.Bundle, notes = r.Head, "", []string{"the commit that the run began at is gone, so the branch starts at HEAD"}
	}
	b := r.newBranchBuilder(ctx, req)
	b.out.Notes = notes
	if err := b.build(ctx, req); err != nil {
		return ApplyResult{}, err
	}
	pack, err := r.git(ctx, call{stdin: gitcmd.Terminated([]ID{b.tip, "^" + req.BaseCommit}, '\n')}, "pack-objects", "--revs", "--stdout", "-q")
	if err != nil {
		return ApplyResult{}, err
	}
	if _, err = gitcmd.RunWith(ctx, r.Root, nil, pack, "unpack-objects", "-q"); err == nil {
		_, err = gitcmd.Run(ctx, r.Root, "update-ref", "-m", "gateloop apply", ref, string(b.tip), string(req.Replaces))
	}
	if err != nil {
		return ApplyResult{}, fmt.Errorf("make the branch %s: %w", req.Branch, err)
	}
	b.out.Branch, b.out.Commit = req.Branch, b.tip
	return b.out, nil
}

// userHas reports whether the user's repository holds a commit.
func (r *Repo) userHas(ctx context.Context, commit ID) bool {
	_, err := gitcmd.Run(ctx, r.Root, "cat-file", "-e", string(commit)+"^{tree}")
	return err == nil
}

// BranchTree returns the tree that a branch of the change would hold, and makes none.
func (r *Repo) BranchTree(ctx context.Context, req ApplyRequest) (ID, error) {
	b := r.newBranchBuilder(ctx, req)
	edits, err := b.separate(ctx, req.Result)
	if err != nil {
		return "", err
	}
	return r.Overlay(ctx, b.start, edits)
}

// identity returns the user's name and address, with the time, as a commit holds them.
func (r *Repo) identity(ctx context.Context, variable string) string {
	out, err := gitcmd.Run(ctx, r.Root, "var", variable)
	if err != nil {
		return fmt.Sprintf("%s %d +0000", gitcmd.OwnIdentity, time.Now().Unix())
	}
	return strings.TrimSpace(string(out))
}

// branchBuilder adds commits to a branch in the store.
type branchBuilder struct {
	repo              *Repo
	author, committer string
	// base is the tree that the run began with, and start what stands for it on the branch.
	base, start ID
	tip         ID
	out         ApplyResult
}

func (r *Repo) newBranchBuilder(ctx context.Context, req ApplyRequest) *branchBuilder {
	committer, author := r.identity(ctx, "GIT_COMMITTER_IDENT"), r.identity(ctx, "GIT_AUTHOR_IDENT")
	return &branchBuilder{repo: r, base: req.Base, tip: req.BaseCommit, committer: committer, author: author}
}

// separate sets b.start, and returns the edits that make the change on it. It leaves the
// user's uncommitted edits out, but for the files in which the change cannot be told apart from them.
func (b *branchBuilder) separate(ctx context.Context, result ID) (edits []File, err error) {
	r := b.repo
	if b.start, err = r.TreeOf(ctx, b.tip); err != nil {
		return nil, err
	}
	changes, err := r.Diff(ctx, b.base, result)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		b.out.Files = append(b.out.Files, c.Path, cmp.Or(c.OldPath, c.Path))
	}
	slices.Sort(b.out.Files)
	b.out.Files = slices.Compact(b.out.Files)
	m, err := r.merge(ctx, b.base, b.start, result)
	if err == nil && len(m.conflicts) > 0 {
		if err = b.commitUncommitted(ctx, m.conflicts, changes); err == nil {
			m, err = r.merge(ctx, b.base, b.start, result)
		}
	}
	if err == nil && len(m.conflicts) > 0 {
		err = fmt.Errorf("no branch was made: the change rests on your uncommitted changes to %s; apply it without --branch", ListPaths(m.conflicts))
	}
	return m.edits, err
}

// build makes the branch's commits, if its tree is admitted.
func (b *branchBuilder) build(ctx context.Context, req ApplyRequest) error {
	r := b.repo
	committed, err := r.TreeOf(ctx, req.BaseCommit)
	if err != nil {
		return err
	}
	edits, err := b.separate(ctx, req.Result)
	if err != nil {
		return err
	}
	final, err := r.Overlay(ctx, b.start, edits)
	if err == nil && req.Admit != nil {
		err = req.Admit(committed, final)
	}
	if err != nil {
		return err
	}
	if b.base != committed {
		b.out.Notes = append(b.out.Notes, "the branch has your uncommitted changes only in files where the change cannot be separated from them")
	}
	usesLFS, err := r.toPointers(ctx, edits)
	if err != nil {
		return err
	}
	if final, err = r.Overlay(ctx, b.start, edits); err != nil {
		return err
	}
	if req.Bundle != "" && (usesLFS || !b.replay(ctx, req)) {
		b.out.Notes = append(b.out.Notes, "the agent's own commits do not fit the final change, so the branch is without them")
	}
	for _, step := range req.Steps {
		m, err := r.merge(ctx, b.base, b.start, step.Tree)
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
	b.out.Commits++
	return err
}

// commitUncommitted commits the user's uncommitted versions of some files.
func (b *branchBuilder) commitUncommitted(ctx context.Context, paths []string, changes []Change) error {
	files, err := b.repo.Files(ctx, b.base)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if c.OldPath != "" && slices.Contains(paths, c.Path) {
			paths = append(paths, c.OldPath)
		}
	}
	var edits []File
	for _, name := range paths {
		f := lookup(files, name)
		edits = append(edits, File{name, f.Blob, f.Mode})
	}
	if b.start, err = b.repo.Overlay(ctx, b.start, edits); err != nil {
		return err
	}
	return b.commit(ctx, b.start, b.author, "Commit the uncommitted changes that the next commit builds on")
}

// replay adds the agent's commits, if they fit: a straight line from the base
// that touches only files of the final change. Otherwise the history could
// carry what no gate has seen, such as a file that was added and removed again.
func (b *branchBuilder) replay(ctx context.Context, req ApplyRequest) bool {
	r, before := b.repo, *b
	head := r.unbundle(ctx, req.Bundle)
	if head == "" {
		return true // there are only stashes or other branches
	}
	out, err := r.git(ctx, call{}, "rev-list", "--reverse", "--topo-order", string(head), "^"+string(req.BaseCommit))
	uncommitted, diffErr := r.Diff(ctx, req.BaseCommit, b.start)
	fits, parent := err == nil && diffErr == nil, req.BaseCommit
	for _, id := range parseIDs(out) {
		_, data, err := r.read(ctx, id)
		headers, message, _ := strings.Cut(string(data), "\n\n")
		inLine := err == nil && ID(commitField(data, "parent")) == parent && strings.Count(headers, "\nparent ") == 1
		fits = fits && inLine && b.replayTree(ctx, ID(commitField(data, "tree")), uncommitted, commitField(data, "author"), message)
		parent = id
	}
	if !fits {
		*b = before
	}
	return fits
}

// replayTree adds one of the agent's commits. uncommitted has the user's uncommitted changes that the branch begins with.
func (b *branchBuilder) replayTree(ctx context.Context, tree ID, uncommitted []Change, author, message string) bool {
	files, err := b.repo.Files(ctx, tree)
	var withheld []File // from the bundle, which has them as the user last committed them
	for _, c := range uncommitted {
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
	m, err := b.repo.merge(ctx, b.base, b.start, tree)
	if err != nil || len(m.conflicts) > 0 || slices.ContainsFunc(m.edits, func(f File) bool {
		_, ok := slices.BinarySearch(b.out.Files, f.Path)
		return !ok
	}) {
		return false
	}
	if strings.HasPrefix(author, gitcmd.OwnIdentity) {
		author = b.author
	}
	tree, err = b.repo.Overlay(ctx, b.start, m.edits)
	return err == nil && b.commit(ctx, tree, author, message) == nil
}
