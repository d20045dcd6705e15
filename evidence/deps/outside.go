package deps

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"gateloop/evidence/paths"
)

// reference is a path in a manifest that means something else when the tree lies elsewhere:
// it is absolute, or leaves the repository.
type reference struct {
	manifest string
	written  string
	target   string // what it means in the user's checkout
}

var cargoPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bpath\s*=\s*["']([./][^"'\n]*)["']`) })

// outsideRefs returns the references of a tree's Go and Cargo manifests.
func (s *survey) outsideRefs(tree fs.FS, l *layout) (refs []reference) {
	for _, manifest := range l.manifests {
		if name := path.Base(manifest); name == "go.mod" || name == "go.work" || name == "Cargo.toml" {
			data, _ := fs.ReadFile(tree, manifest)
			refs = append(refs, s.refsOf(manifest, data)...)
		}
	}
	for _, it := range s.items {
		if path.Base(it.path) == "go.work" {
			data := []byte(head(filepath.Join(s.root, it.path), maxManifest))
			refs = append(refs, s.refsOf(it.path, data)...)
		}
	}
	return refs
}

func (s *survey) refsOf(manifest string, data []byte) (refs []reference) {
	for _, written := range localPaths(manifest, data) {
		if filepath.IsAbs(written) {
			refs = append(refs, reference{manifest, written, filepath.Clean(written)})
		} else if p := filepath.Join(path.Dir(manifest), written); !filepath.IsLocal(p) {
			refs = append(refs, reference{manifest, written, filepath.Join(s.root, p)})
		}
	}
	return refs
}

// localPaths returns the folders that a manifest takes code from, as it spells them.
func localPaths(manifest string, data []byte) (written []string) {
	var replaced []*modfile.Replace
	switch path.Base(manifest) {
	case "go.mod":
		if file, err := modfile.Parse(manifest, data, nil); err == nil {
			replaced = file.Replace
		}
	case "go.work":
		if file, err := modfile.ParseWork(manifest, data, nil); err == nil {
			replaced = file.Replace
			for _, use := range file.Use {
				written = append(written, use.Path)
			}
		}
	default:
		for _, m := range cargoPath().FindAllSubmatch(data, -1) {
			written = append(written, string(m[1]))
		}
	}
	for _, r := range replaced {
		if r.New.Version == "" {
			written = append(written, r.New.Path)
		}
	}
	return written
}

// respell returns a manifest with one of its paths replaced.
func respell(manifest, old, target string) string {
	quoted := regexp.QuoteMeta(old)
	pattern := regexp.MustCompile(`(?m)((?:=>|=|^\s*use|^)\s*)(?:"` + quoted + `"|'` + quoted + `'|` + quoted + `)(\s|$|[,}])`)
	return pattern.ReplaceAllString(manifest, "${1}"+strings.ReplaceAll(strconv.Quote(target), "$", "$$")+"${2}")
}

// reachOutside keeps the tree's references meaning what they mean in the user's checkout, but with the tree in its place.
func (e *Env) reachOutside(context.Context) error {
	for _, ref := range e.found.outsideRefs(e.tree, e.layout) {
		file := e.path(ref.manifest)
		if e.tracked(path.Join(path.Dir(ref.manifest), "vendor/modules.txt")) && path.Base(ref.manifest) != "Cargo.toml" {
			continue // the code is in the tree, and the go command insists on the path as it was
		}
		if e.req.Agent && e.tracked(ref.manifest) {
			// An edit would enter the patch, so a link beside the worktree stands for the folder, where there is room.
			link := filepath.Join(filepath.Dir(file), ref.written)
			if !filepath.IsAbs(ref.written) {
				e.req.Repo.LinkBesideWorktree(e.req.Dir, ref.target, link)
			}
			continue
		}
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		e.Respelled = append(e.Respelled, ref.manifest)
		content := respell(head(file, 16<<20), ref.written, e.retargetPath(ref.target))
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return e.followOuterWorkspace()
}

// outerWorkspace returns the go.work outside the repository that the user's go command would use in it, or "".
func (s *survey) outerWorkspace() string {
	if len(s.layout.dirs("go.mod")) == 0 {
		return ""
	}
	if file := goEnv("GOWORK"); file != "" && file != "auto" {
		if _, inside := paths.Under(file, s.root); inside || file == "off" {
			return ""
		}
		return file
	}
	if len(s.layout.dirs("go.work")) > 0 || slices.ContainsFunc(s.items, func(it item) bool { return path.Base(it.path) == "go.work" }) {
		return ""
	}
	for dir := s.root; dir != "/"; {
		if dir = filepath.Dir(dir); exists(dir + "/go.work") {
			return dir + "/go.work"
		}
	}
	return ""
}

// followOuterWorkspace gives the tree a copy of such a go.work, in which it takes the checkout's place.
func (e *Env) followOuterWorkspace() error {
	outer := e.found.outerWorkspace()
	if outer == "" {
		return nil
	}
	content, member := head(outer, 16<<20), false
	for _, written := range localPaths("go.work", []byte(content)) {
		target := written
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(outer), written)
		}
		if resolved, err := filepath.EvalSymlinks(target); err == nil {
			target = resolved
		}
		member = member || e.retargetPath(target) != target
		content = respell(content, written, e.retargetPath(target))
	}
	if !member {
		e.set("GOWORK", "off")
		return nil
	}
	dir, err := e.Scratch()
	if err != nil {
		return err
	}
	e.set("GOWORK", dir+"/go.work")
	e.Policy = e.Policy.With(dir)
	_ = copyFile(outer+".sum", dir+"/go.work.sum", 0o644, nil)
	return os.WriteFile(dir+"/go.work", []byte(content), 0o644)
}
