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

	"gateloop/evidence/deps/npm"
	"gateloop/evidence/paths"
	"gateloop/trace"
)

// carry copies the user's ignored files that the tree needs.
func (e *Env) carry(ctx context.Context) error {
	if len(e.found.items) == 0 {
		return nil
	}
	stale, err := e.staleBuilds(ctx)
	if err != nil {
		return err
	}
	m := &mirror{env: e}
	m.group.SetLimit(copiers)
	e.slot.loadSeals()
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
		if err = errors.Join(m.sync(it.path, it.entry), e.noteIfStale(ctx, it)); err != nil {
			break
		}
	}
	if err := errors.Join(err, m.group.Wait()); err != nil {
		return fmt.Errorf("copy ignored files into %s: %w", e.req.Dir, err)
	}
	return e.slot.saveSeals(m.seals)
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

// noteIfStale adds a gap if a carried product was made from a file that the tree has in another version.
func (e *Env) noteIfStale(ctx context.Context, it item) error {
	if e.req.Agent || e.req.Setup != "" || it.role == modules || it.role == build {
		return nil
	}
	changed, err := e.changes(ctx)
	if err != nil {
		return err
	}
	for _, source := range changed {
		made := it.madeFrom(source)
		if made == nil {
			continue
		}
		edits, err := e.req.Installed.edits(ctx, e.req.Tree)
		if err != nil {
			return err
		}
		// The user may have made this very change, and built since.
		info, err := os.Stat(filepath.Join(e.found.root, source))
		if slices.Contains(edits, source) || err != nil || info.ModTime().After(made.modified) {
			e.gap("%s was built before %s changed, so the checks may have loaded old code; "+
				"put the command that builds it under \"setup\" in the config", it.path, source)
			break
		}
	}
	return nil
}

// madeFrom returns a file of the item that may have been built from source, or nil.
func (it item) madeFrom(source string) *entry {
	ext := path.Ext(source)
	stem := strings.TrimSuffix(path.Base(source), ext)
	var match func(name string) bool
	switch ext {
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f90", ".cu", ".zig":
		match = func(name string) bool { return isCompiled(name) || path.Ext(name) == ".wasm" }
	case ".proto", ".thrift", ".fbs", ".capnp", ".graphql", ".prisma", ".templ", ".y", ".l", ".g4", ".peg", ".ui", ".po":
		match = func(name string) bool {
			return (paths.IsCode(name) || path.Ext(name) == ".mo") && !strings.Contains(name, "version")
		}
	case ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".vue", ".svelte":
		if !it.entry.mode.IsDir() && path.Dir(it.path) != path.Dir(source) {
			return nil
		}
		match = func(name string) bool {
			return slices.Contains([]string{stem + ".js", stem + ".mjs", stem + ".cjs"}, name)
		}
	default:
		return nil
	}
	if paths.IsTestPath(source) {
		return nil
	}
	return it.entry.find(match)
}

func (e *entry) find(match func(name string) bool) *entry {
	if !e.mode.IsDir() && match(e.name) {
		return e
	}
	for _, child := range e.children {
		if found := child.find(match); found != nil {
			return found
		}
	}
	return nil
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
