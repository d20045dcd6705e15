package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"gateloop/trace"
)

// ApplyRequest is a run's change, as its record holds it.
type ApplyRequest struct {
	// BaseCommit with BasePatch applied is the tree that the run began with:
	// BasePatch holds the user's uncommitted edits. Patch leads on from there.
	BaseCommit       ID
	BasePatch, Patch []byte
	// Branch, if set, is made instead of changing any file. Message is its
	// commit's, and Bundle the path of the agent's own commits, if it made any.
	Branch, Message, Bundle string
	// Steps are trees on the way to the patch's, each to be a commit of the Branch.
	Steps []Step
	// Replaces is the commit that the Branch was last made at. If it rests there, it is made anew.
	Replaces ID
}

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
	// Branch was made at Commit, with that many Commits on top of the base commit.
	Branch  string `json:"branch,omitempty"`
	Commit  ID     `json:"commit,omitempty"`
	Commits int    `json:"commits,omitempty"`
	// Notes say what the user should know, or has left to do.
	Notes []string `json:"notes,omitempty"`
}

// ErrConflict is what a [ConflictError] wraps.
var ErrConflict = errors.New("the change conflicts with your own changes")

// ConflictError says that nothing was applied, because of the user's own changes to Paths.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%v to %s; set them aside, or use --branch and merge that", ErrConflict, strings.Join(e.Paths, ", "))
}

func (*ConflictError) Unwrap() error { return ErrConflict }

// Apply brings a change into the user's working tree, merged with what they
// have done since, or makes a branch of it. It does all of it or nothing, and
// never touches the index. If it is killed, applying again does the rest.
func (r *Repo) Apply(ctx context.Context, req ApplyRequest) (ApplyResult, error) {
	if req.Branch != "" {
		return r.branch(ctx, req)
	}
	lock := flock.New(filepath.Join(r.CacheDir, "apply.lock"))
	if err := lock.Lock(); err != nil {
		return ApplyResult{}, err
	}
	defer lock.Close()
	current, err := r.Snapshot(ctx)
	if err != nil {
		return ApplyResult{}, err
	}
	if _, err := r.TreeOf(ctx, req.BaseCommit); errors.Is(err, errMissingObject) {
		// History was rewritten and pruned. The patch may still fit the files as they are.
		req.BaseCommit, req.BasePatch = current, nil
	}
	base, result, err := r.rebuild(ctx, req)
	if err != nil {
		return ApplyResult{}, err
	}
	m, err := r.merge(ctx, base, current, result)
	if err != nil {
		return ApplyResult{}, err
	} else if len(m.conflicts) > 0 {
		return ApplyResult{}, &ConflictError{m.conflicts}
	}
	files, err := r.Files(ctx, current)
	if err != nil {
		return ApplyResult{}, err
	}
	out := ApplyResult{Merged: m.combined, Files: []string{}}
	var edits []File
	for _, e := range m.edits {
		switch {
		case within(e.Path, trace.ContextDir):
			return ApplyResult{}, fmt.Errorf("nothing was applied: the change writes %s, among Gateloop's records", e.Path)
		case e.Mode == ModeSubmodule:
			out.Notes = append(out.Notes, fmt.Sprintf("the change moves the submodule %s: run `git checkout %s` in it", e.Path, e.Blob))
		case e.Blob == "" && lookup(files, e.Path).Mode == ModeSubmodule:
			out.Notes = append(out.Notes, fmt.Sprintf("the change removes the submodule %s: finish with `git rm`", e.Path))
		default:
			edits, out.Files = append(edits, e), append(out.Files, e.Path)
		}
	}
	slices.Sort(out.Files)
	if err := r.install(ctx, files, edits); err != nil {
		return ApplyResult{}, err
	}
	return out, nil
}

// rebuild returns the trees before and after a change.
func (r *Repo) rebuild(ctx context.Context, req ApplyRequest) (base, result ID, err error) {
	if base, err = r.PatchTree(ctx, req.BaseCommit, req.BasePatch); err == nil {
		result, err = r.PatchTree(ctx, base, req.Patch)
	}
	if err != nil {
		return "", "", fmt.Errorf("nothing was applied: the patch does not fit the commit that the run began at, or that commit is gone: %w", err)
	}
	return base, result, nil
}
