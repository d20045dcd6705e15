package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/internal/text"
	"gateloop/trace"
)

// maxNamed bounds the ignored paths that are listed.
const maxNamed = 200

// Leftovers is the work in a worktree that its patch cannot hold.
// Its files are named relative to the folder that they were saved in.
type Leftovers struct {
	// Bundle is a git bundle of the agent's commits, branches, tags and stashes.
	Bundle string `json:"bundle,omitempty"`
	// Commits counts the agent's commits, less those that only a stash holds.
	Commits int `json:"commits,omitempty"`
	// Refs names the branches and tags that the agent made or moved.
	Refs []string `json:"refs,omitempty"`
	// Stashes counts its stashes: refs/gateloop/stash/0 and so on, in the bundle.
	Stashes int `json:"stashes,omitempty"`
	// Submodules has the submodules that were worked in.
	Submodules []SubmoduleWork `json:"submodules,omitempty"`
	// Ignored lists the first new ignored paths, and IgnoredCount counts them all. They are not saved.
	Ignored      []string `json:"ignored,omitempty"`
	IgnoredCount int      `json:"ignoredCount,omitempty"`
	// Lost says what could not be saved, and why.
	Lost []string `json:"lost,omitempty"`
}

// SubmoduleWork is what an agent did inside a submodule.
type SubmoduleWork struct {
	Path string `json:"path"`
	// Patch holds its edits, to be applied inside the submodule, and Bundle its commits.
	Patch  string `json:"patch,omitempty"`
	Bundle string `json:"bundle,omitempty"`
}

// Empty reports whether the patch holds all the work.
func (l Leftovers) Empty() bool { return len(l.Notes("")) == 0 }

// Notes describes the leftovers to a person, a line each, as saved in dir.
func (l Leftovers) Notes(dir string) (notes []string) {
	var held []string
	if l.Commits > 0 {
		held = append(held, text.Count(l.Commits, "commit"))
	}
	if l.Stashes > 0 {
		held = append(held, fmt.Sprintf("the stash (%d)", l.Stashes))
	}
	if held = append(held, l.Refs...); l.Bundle != "" {
		notes = append(notes, fmt.Sprintf("%s holds the agent's git work: %s", path.Join(dir, l.Bundle), strings.Join(held, ", ")))
	}
	for _, s := range l.Submodules {
		notes = append(notes, fmt.Sprintf("work inside the submodule %s is not in the patch; see %s", s.Path, path.Join(dir, cmp.Or(s.Patch, s.Bundle))))
	}
	if shown := l.Ignored[:min(len(l.Ignored), 5)]; len(shown) > 0 {
		note := "new ignored files are not in the patch: " + strings.Join(shown, ", ")
		if more := l.IgnoredCount - len(shown); more > 0 {
			note += fmt.Sprintf(" and %d more", more)
		}
		notes = append(notes, note)
	}
	return append(notes, l.Lost...)
}

// Leftovers saves into dir what the patch of the last Snapshot cannot hold, and
// names it. It makes dir only if there is something to save.
func (w *Worktree) Leftovers(ctx context.Context, dir string) (Leftovers, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil {
		if err := w.capture(ctx); err != nil {
			return Leftovers{}, err
		}
	}
	r := w.checkout.repo
	withheld := w.withholder(ctx)
	l, err := agentGit{r, w.GitDir}.bundle(ctx, w.saved.Parent, withheld, dir, "agent.bundle")
	if err != nil {
		return l, err
	}
	l.Ignored, l.IgnoredCount = w.last.ignored[:min(len(w.last.ignored), maxNamed)], len(w.last.ignored)
	if !w.present() {
		return l, nil
	}
	for _, nested := range w.last.repositories {
		if head, err := (agentGit{r, gitDirOf(filepath.Join(w.Dir, nested))}).head(ctx); head != "" || err != nil {
			l.Lost = append(l.Lost, fmt.Sprintf("%s is a repository of its own: its files are in the patch, its history is not kept", nested))
		}
	}
	if own := filepath.Join(w.Dir, ".git"); isFolder(own) {
		other, err := agentGit{r, own}.bundle(ctx, "", withheld, dir, "new-repository.bundle")
		if err != nil {
			return l, err
		}
		if l.Lost = append(l.Lost, other.Lost...); other.Bundle != "" {
			l.Lost = append(l.Lost, "the agent replaced .git with a new repository, whose commits are in "+other.Bundle)
		}
	}
	files, err := r.Files(ctx, w.last.tree)
	if err != nil {
		return l, err
	}
	return l, w.checkout.submoduleLeftovers(ctx, files, "", dir, &l)
}

func (c checkout) submoduleLeftovers(ctx context.Context, files []File, prefix, dir string, l *Leftovers) error {
	for _, f := range files {
		if f.Mode != ModeSubmodule {
			continue
		}
		sub, work := c.submodule(ctx, f.Path), SubmoduleWork{Path: prefix + f.Path}
		if !isFolder(sub.dir) {
			continue
		}
		var err error
		start, x := f.Blob, &index{}
		if sub.repo != nil && exists(sub.indexFile()) {
			x, err = sub.repo.readIndex(ctx, sub.indexFile())
		} else { // it began empty, or the user no longer has it: all that it holds is new
			sub.repo = c.repo
			start, err = c.repo.writeTree(ctx, nil, "")
		}
		if err != nil {
			return err
		}
		got, err := (&capture{repo: sub.repo, dir: sub.dir, own: true, index: x, like: start}).take(ctx)
		if err != nil {
			return err
		}
		patch, err := sub.repo.Patch(ctx, start, got.tree)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("submodule-%d-%s", len(l.Submodules)+1, filepath.Base(f.Path))
		if len(patch) > 0 {
			work.Patch = name + ".patch"
			if err := trace.WriteDurable(filepath.Join(dir, work.Patch), patch); err != nil {
				return err
			}
		}
		for _, sentence := range slices.Concat(DescribeLeftOut(got.leftOut, true), DescribeLeftOut(got.leftOut, false)) {
			l.Lost = append(l.Lost, "in the submodule "+work.Path+": "+sentence)
		}
		if gitDir := gitDirOf(sub.dir); start == f.Blob && gitDir != "" {
			commits, err := agentGit{sub.repo, gitDir}.bundle(ctx, start, nil, dir, name+".bundle")
			if err != nil {
				return err
			}
			l.Lost, work.Bundle = append(l.Lost, commits.Lost...), commits.Bundle
		}
		if work.Patch != "" || work.Bundle != "" {
			l.Submodules = append(l.Submodules, work)
		}
		if err := sub.submoduleLeftovers(ctx, x.files, work.Path+"/", dir, l); err != nil {
			return err
		}
	}
	return nil
}
