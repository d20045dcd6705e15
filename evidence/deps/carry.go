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
	for _, it := range e.req.Installed.items {
		if err = ctx.Err(); err != nil {
			break
		}
		if it.role == build && slices.Contains(stale, path.Dir(it.path)) || e.touchesHidden(it.path) {
			continue
		}
		if it.role == asked {
			e.makeParents(it.path)
		}
		if !e.HasPlainParent(it.path) || e.Tracks(it.path) {
			continue
		}
		if e.Exclude = append(e.Exclude, it.path); toolchain.Exists(e.Path(it.path)) {
			continue // a resumed agent's own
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

// touchesHidden reports whether p, a path of the user's checkout, lies in what is hidden or holds some of it.
func (e *Env) touchesHidden(p string) bool {
	p = filepath.Join(e.Root, p)
	return slices.ContainsFunc(e.req.Hide, func(hidden string) bool {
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
