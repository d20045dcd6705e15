package deps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

// carry copies the user's ignored files that the tree needs.
func (e *Env) carry(ctx context.Context) error {
	if len(e.Carried) == 0 {
		return nil
	}
	stale, err := e.findStaleBuilds(ctx)
	if err != nil {
		return err
	}
	m := &mirror{from: e.Root, to: e.Dir, relink: e.retargetLink, rewriter: e.rewriter}
	m.start(filepath.Join(e.slot.dir, "seals"))
	var carried []item
	for _, it := range e.survey.items {
		if err = ctx.Err(); err != nil {
			break
		}
		isStale := it.role == build && slices.Contains(stale, path.Dir(it.path))
		if isGuess := it.role != asked && it.role != needed; isStale || isGuess && !e.HasPlainParent(it.path) || !e.admit(it.path) {
			continue
		}
		if it.entry.mode.IsDir() {
			e.slot.unpark(it.path, e.Path(it.path))
			e.copies = append(e.copies, it.path)
		}
		if err = m.sync(it.path, it.entry); err != nil {
			break
		}
		carried = append(carried, it)
	}
	if err := errors.Join(err, m.finish()); err != nil {
		return fmt.Errorf("copy ignored files into %s: %w", e.Dir, err)
	}
	return e.findStale(ctx, carried)
}

// admit reports whether p is to be put in the tree, and makes its folder. No snapshot will have it.
func (e *Env) admit(p string) bool {
	if e.touchesHidden(p) || e.Tracks(p) {
		return false
	}
	if e.makeParents(p); !e.HasPlainParent(p) {
		return false
	}
	if e.Exclude = append(e.Exclude, p); e.Agent && path.Dir(p) == "." {
		e.Repo.UnlinkAboveWorktree(e.Dir, p)
	}
	return !toolchain.Exists(e.Path(p)) // or it is a resumed agent's own
}

// copyOnce copies items that are not kept for the next tree.
func (e *Env) copyOnce(items []item) (err error) {
	for _, it := range items {
		if e.admit(it.path) {
			m := &mirror{from: e.Root, to: e.Dir, relink: e.retargetLink}
			m.start("")
			err = errors.Join(err, m.sync(it.path, it.entry), m.finish())
		}
	}
	if err != nil {
		return fmt.Errorf("copy ignored files into %s: %w", e.Dir, err)
	}
	return nil
}

// ExplainIgnored returns the config line that would copy the ignored files that a failure names, or "".
func (e *Env) ExplainIgnored(ctx context.Context, f Failure) string {
	all, _ := e.req.Installed.Leftovers(ctx, f) // the survey is done
	named := slices.DeleteFunc(all.Named(), func(p string) bool { return toolchain.Exists(e.Path(p)) })
	if len(named) == 0 {
		return ""
	}
	return fmt.Sprintf("Git ignores your %s, so a clean tree lacks that. If it is needed, add to gateloop.json: %s",
		text.Few(named), e.req.Installed.CarryLine(named))
}

func (e *Env) touchesHidden(p string) bool { return isHidden(e.Root, p, e.req.Hide) }

// isHidden reports whether p, a path of the checkout at root, lies in what is hidden or holds some of it.
func isHidden(root, p string, hide []string) bool {
	p = filepath.Join(root, p)
	return slices.ContainsFunc(hide, func(hidden string) bool {
		_, liesIn := fspath.Inside(p, hidden)
		_, holds := fspath.Inside(hidden, p)
		return liesIn || holds
	})
}

// rewriter returns what a copy of p needs done to it, or nil.
func (e *Env) rewriter(p string) (rewrite func(string) string) {
	for _, tools := range registry.Toolchains {
		if rewrite == nil && tools.Ignored.Rewrite != nil {
			rewrite = tools.Ignored.Rewrite(&e.Tree, p)
		}
	}
	return rewrite
}

func (e *Env) makeParents(p string) {
	if dir := path.Dir(p); dir != "." && !toolchain.Exists(e.Path(dir)) {
		if e.makeParents(dir); e.HasPlainParent(dir) {
			_ = os.Mkdir(e.Path(dir), 0o755)
		}
	}
}

// retargetLink returns what a copied link at p must hold: inside the repository it leads into the tree, else where it led.
func (e *Env) retargetLink(p, link string) string {
	source := filepath.Join(e.Root, p)
	if !filepath.IsAbs(link) && filepath.IsLocal(filepath.Join(filepath.Dir(p), link)) {
		return link
	}
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return link
	}
	if inside, ok := paths.Under(resolved, e.Root); ok {
		link, _ = filepath.Rel(filepath.Dir(p), inside)
		return link
	}
	return resolved
}
