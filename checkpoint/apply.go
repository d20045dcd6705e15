package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gateloop/trace"
)

// ApplyRequest is a run's change, and where to bring it.
type ApplyRequest struct {
	// The change leads from the tree Base, which has the user's uncommitted edits, to the tree Result.
	Base, Result ID
	// Since, if set, is a tree on that way which has been delivered already. Only what lies beyond it is applied.
	Since ID
	// Admit, if set, is shown the tree that the checkout or the branch has without the change, and the one that it would have with it.
	// Nothing is written unless it returns nil.
	Admit func(before, after ID) error
	// Branch, if set, is made on BaseCommit instead of changing any file. Message is its
	// commit's, and Bundle the path of the agent's own commits, if it made any.
	Branch, Message, Bundle string
	BaseCommit              ID
	// Steps are trees on the way to Result, each to be a commit of the Branch.
	Steps []Step
	// Replaces is the commit that the Branch was last made at. If it rests there, it is made anew.
	Replaces ID
	// Extend lets Branch be one that exists, and adds to it.
	Extend bool
	// Onto, if set, is the commit to add to in place of the Branch's own, which must be among its ancestors if there is one.
	Onto ID
	// WithoutUncommitted refuses, with an [*UncommittedError], a branch that would hold uncommitted changes of the user's.
	WithoutUncommitted bool
	// Reword, if set, gives the message for a commit of the agent's, from its own and its author's "NAME <ADDRESS>".
	Reword func(message, author string) string
	// Signing, if set, is called before commits are signed, which may ask on the terminal.
	Signing func()
}

// from returns the tree that what is to be applied leads from.
func (req ApplyRequest) from() ID { return cmp.Or(req.Since, req.Base) }

// Step is one commit of a branch.
type Step struct {
	Tree    ID
	Message string
}

// ApplyResult says what [Repo.Apply] did.
type ApplyResult struct {
	// Files were written or deleted. There are none if the change was there already.
	Files []string `json:"files"`
	// Merged are those among them that the user had also edited.
	Merged []string `json:"merged,omitempty"`
	// Branch is now at Commit, and has gained that many Commits. Extended is true if it was there before.
	Branch   string `json:"branch,omitempty"`
	Commit   ID     `json:"commit,omitempty"`
	Commits  int    `json:"commits,omitempty"`
	Extended bool   `json:"extended,omitempty"`
	// Signed is true if those commits are.
	Signed bool `json:"signed,omitempty"`
	// Notes say what the user should know, or has left to do.
	Notes []string `json:"notes,omitempty"`
}

// ErrConflict is what a [ConflictError] wraps.
var ErrConflict = errors.New("the change conflicts with your own changes")

// ConflictError says that nothing was applied, because of the user's own changes to Paths.
type ConflictError struct {
	Paths []string
	cause conflictCause
}

// conflictCause is a message with a place for the paths.
type conflictCause string

const (
	overlapping conflictCause = "the change conflicts with your own changes to %s; set them aside, or use --branch and merge that"
	savedSince  conflictCause = "the checkout keeps changing, last in %s; apply again when it is at rest, or have git ignore what a program keeps writing"
	heldOpen    conflictCause = "another program has %s open for writing; close it there, and apply again"
	notTaken    conflictCause = "%s is too large, unreadable or no plain file, so the change cannot be merged with it; set it aside, or use --branch"
	onTheBranch conflictCause = "the change conflicts with what the branch has in %s; name a new branch, and merge that"
	filteredOut conflictCause = "the change cannot be merged with what your git filter hides from git in %s; clear that from the file, or use --branch"
)

func (e *ConflictError) Error() string { return fmt.Sprintf(string(e.cause), ListPaths(e.Paths)) }

func (*ConflictError) Unwrap() error { return ErrConflict }

// ListPaths names files in a message. A name that is not plain text is quoted.
func ListPaths(paths []string) string {
	names := slices.Clone(paths)
	for i, name := range names {
		if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
			names[i] = quoted
		}
	}
	return strings.Join(names, ", ")
}

// applyTries bounds how often Apply starts over because the checkout has changed under it.
const applyTries = 3

// Apply brings a change into the user's working tree, merged with what they
// have done since, or makes a branch of it. It does all of it or nothing, and
// never touches the index. If it is killed, applying again does the rest.
func (r *Repo) Apply(ctx context.Context, req ApplyRequest) (out ApplyResult, err error) {
	if req.Branch != "" {
		return r.branch(ctx, req)
	}
	lock := flock.New(filepath.Join(r.CacheDir, "apply.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return out, err
	}
	defer lock.Close()
	for range applyTries {
		out, err = r.applyOnce(ctx, req)
		if conflict, ok := errors.AsType[*ConflictError](err); !ok || conflict.cause != savedSince {
			break
		}
	}
	return out, err
}

func (r *Repo) applyOnce(ctx context.Context, req ApplyRequest) (ApplyResult, error) {
	current, err := r.Snapshot(ctx)
	if err != nil {
		return ApplyResult{}, err
	}
	m, err := r.merge(ctx, req.from(), current, req.Result)
	if err != nil {
		return ApplyResult{}, err
	} else if len(m.conflicts) > 0 {
		return ApplyResult{}, &ConflictError{m.conflicts, overlapping}
	}
	in := installation{repo: r, tree: current, renamed: m.renamed, wholeTree: req.Admit != nil}
	if in.files, err = r.Files(ctx, current); err != nil {
		return ApplyResult{}, err
	}
	out := ApplyResult{Merged: m.combined, Files: []string{}}
	for _, e := range m.edits {
		switch {
		case within(e.Path, trace.ContextDir):
			return ApplyResult{}, fmt.Errorf("nothing was applied: the change writes %s, among Gateloop's records", e.Path)
		case e.Mode == ModeSubmodule:
			out.Notes = append(out.Notes, fmt.Sprintf("the change moves the submodule %s: run `git checkout %s` in it", e.Path, e.Blob))
		case e.Blob == "" && lookup(in.files, e.Path).Mode == ModeSubmodule:
			out.Notes = append(out.Notes, fmt.Sprintf("the change removes the submodule %s: finish with `git rm`", e.Path))
		default:
			in.edits, out.Files = append(in.edits, e), append(out.Files, e.Path)
		}
	}
	if len(in.edits) == 0 {
		return out, nil
	}
	slices.Sort(out.Files)
	after, err := r.Overlay(ctx, current, m.edits)
	if err == nil && req.Admit != nil {
		err = req.Admit(current, after)
	}
	if err == nil {
		err = in.run(ctx)
	}
	if err != nil {
		return ApplyResult{}, err
	}
	return out, nil
}
