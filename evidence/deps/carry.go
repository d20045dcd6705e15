package deps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
	"gateloop/trace"
)

// carry copies the user's ignored files that the tree needs.
func (e *Env) carry(ctx context.Context) error {
	if err := e.markChangedHeaders(ctx); err != nil || len(e.found.items) == 0 {
		return err
	}
	stale, err := e.staleBuilds(ctx)
	if err != nil {
		return err
	}
	m := &mirror{from: e.found.root, to: e.req.Dir, relink: e.retargetLink, rewriter: e.rewriter}
	m.start(filepath.Join(e.slot.dir, "seals"))
	var carried []item
	for _, it := range e.found.items {
		if err = ctx.Err(); err != nil {
			break
		}
		if it.role == build && slices.ContainsFunc(stale, func(p *npm.Package) bool { return p.Dir == it.owner }) {
			continue
		}
		if it.role == asked {
			e.makeParents(it.path)
		}
		if !e.plainParent(it.path) || e.tracked(it.path) {
			continue
		}
		if e.Exclude = append(e.Exclude, it.path); exists(e.path(it.path)) {
			continue // a resumed agent's own
		}
		if it.entry.mode.IsDir() {
			e.slot.unpark(it.path, e.path(it.path))
			e.copies = append(e.copies, it.path)
		}
		if err = m.sync(it.path, it.entry); err != nil {
			break
		}
		carried = append(carried, it)
	}
	if err := errors.Join(err, m.finish()); err != nil {
		return fmt.Errorf("copy ignored files into %s: %w", e.req.Dir, err)
	}
	return e.findStale(ctx, carried)
}

// tracked reports whether the tree has p, or anything in it.
func (e *Env) tracked(p string) bool {
	_, found := e.layout.find(p)
	return found || len(e.layout.in(p)) > 0
}

func (e *Env) makeParents(p string) {
	if dir := path.Dir(p); dir != "." && !exists(e.path(dir)) {
		if e.makeParents(dir); e.plainParent(dir) {
			_ = os.Mkdir(e.path(dir), 0o755)
		}
	}
}

// retargetLink returns what a copied link at p must hold: inside the repository it leads into the tree, else where it led.
func (e *Env) retargetLink(p, link string) string {
	source := filepath.Join(e.found.root, p)
	if !filepath.IsAbs(link) && filepath.IsLocal(filepath.Join(filepath.Dir(p), link)) {
		return link
	}
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return link
	}
	if inside, ok := paths.Under(resolved, e.found.root); ok {
		link, _ = filepath.Rel(filepath.Dir(p), inside)
		return link
	}
	return resolved
}

// retargetPath returns the tree's counterpart of a path in the user's checkout. Any other string is returned as it is.
func (e *Env) retargetPath(p string) string {
	for _, root := range []string{e.found.root, e.req.Repo.Root} {
		if inside, ok := paths.Under(p, root); ok && exists(e.path(strings.TrimSuffix(inside, "..."))) {
			return strings.TrimSuffix(e.req.Dir+"/"+inside, "/.")
		}
	}
	return p
}

// retargetArgument returns an argument of a command that runs in dir, with the user's paths leading where the user meant:
// those into the checkout, also inside a shell's command line, into the tree, and one that leaves the checkout to the same file.
func (e *Env) retargetArgument(arg, dir string) string {
	if strings.HasPrefix(arg, "../") && !filepath.IsLocal(path.Join(dir, arg)) {
		if outside := filepath.Join(e.found.root, dir, arg); exists(outside) {
			arg = outside
		}
	}
	if whole := e.retargetPath(arg); whole != arg {
		return whole
	}
	const separators = " \t\n'\"=:;&|()<>"
	for _, root := range slices.Compact([]string{e.found.root, e.req.Repo.Root}) {
		var out strings.Builder
		for {
			before, after, found := strings.Cut(arg, root)
			if out.WriteString(before); !found {
				break
			}
			end := strings.IndexAny(after+" ", separators)
			word := root + after[:end]
			if before == "" || strings.ContainsAny(before[len(before)-1:], separators) {
				word = e.retargetPath(word)
			}
			out.WriteString(word)
			arg = after[end:]
		}
		arg = out.String()
	}
	return arg
}

// retargetText returns s with the paths into the user's checkout leading into the tree,
// but for those into a Python environment, which is not copied.
func (e *Env) retargetText(s string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, e.found.root)
		if out.WriteString(before); !found {
			return out.String()
		}
		whole := (after == "" || strings.ContainsRune("/'\":\r\n", rune(after[0]))) &&
			(before == "" || strings.ContainsRune("'\":= \n", rune(before[len(before)-1])))
		stays := slices.ContainsFunc(append([]string{trace.ContextDir}, e.found.venvs...), func(dir string) bool {
			return strings.HasPrefix(after, "/"+dir+"/")
		})
		if s = after; whole && !stays {
			out.WriteString(e.req.Dir)
		} else {
			out.WriteString(e.found.root)
		}
	}
}

// retargetVars makes inherited search paths lead into the tree.
func (e *Env) retargetVars(context.Context) error {
	for _, name := range []string{"PATH", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "PERL5LIB", "RUBYLIB", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "GOWORK"} {
		old := GetVar(e.Vars, name)
		list := filepath.SplitList(old)
		for i := range list {
			list[i] = e.retargetPath(list[i])
		}
		if value := strings.Join(list, ":"); value != old {
			e.set(name, value)
		}
	}
	return nil
}
