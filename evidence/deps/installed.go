package deps

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/origin"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
	"gateloop/trace"
)

// maxUnasked is how many bytes of ignored files are carried on a guess. What does not fit is left out.
const maxUnasked = 512 << 20

// maxManifest is how many bytes are read of a manifest or a lockfile in the user's checkout.
const maxManifest = 32 << 20

// Installed is what the user's checkout has beside its tracked files. It looks once, when first asked.
type Installed struct {
	repo    *checkpoint.Repo
	base    checkpoint.ID
	options Options

	mu           sync.Mutex
	found        *survey
	current      checkpoint.ID              // what the user sees
	interpreters map[[2]string]*interpreter // by program and folder; nil if it does not work
	managed      map[string]string          // by folder: the interpreter that Poetry or Pipenv keeps for it

	// ownModules and ownCrates are set once the user's download caches are known to lack something.
	ownModules, ownCrates atomic.Bool
}

// NewInstalled returns a view of repo's checkout for the runs of one base. It does no work yet.
func NewInstalled(repo *checkpoint.Repo, base checkpoint.ID, options Options) *Installed {
	return &Installed{repo: repo, base: base, options: options, interpreters: map[[2]string]*interpreter{}, managed: map[string]string{}}
}

type survey struct {
	root    string // without links
	layout  *layout
	items   []item
	venvs   []string // folders in the checkout
	unasked int64    // bytes carried on a guess
}

// item is an ignored file or folder that new trees get a copy of.
type item struct {
	path  string
	role  role
	entry *entry
	owner string // of a build: its package's folder
}

type role int

const (
	modules   role = iota // node_modules
	packages              // what another package manager has installed
	asked                 // by .worktreeinclude or "carry"
	build                 // the output of a Node package's build
	generated             // any other build product
)

func (in *Installed) survey(ctx context.Context) (*survey, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.found != nil {
		return in.found, nil
	}
	root, err := filepath.EvalSymlinks(in.repo.Root)
	if err != nil {
		return nil, err
	}
	s := &survey{root: root}
	if s.layout, err = readLayout(ctx, in.repo, in.base); err != nil {
		return nil, err
	}
	ignored, err := in.repo.Ignored(ctx)
	if err != nil {
		return nil, err
	}
	tree := in.repo.FS(ctx, in.base)
	wanted, err := in.wanted(tree, root)
	if err != nil {
		return nil, err
	}
	for _, p := range ignored {
		s.consider(tree, strings.TrimSuffix(p, "/"), wanted, true)
	}
	for _, f := range s.layout.files {
		if dir, ok := strings.CutSuffix(f.Path, "/pyvenv.cfg"); ok && exists(filepath.Join(root, dir, "bin", "python")) {
			s.venvs = append(s.venvs, dir) // one that the user forgot to ignore
		}
	}
	in.found = s
	return s, nil
}

// wanted returns the test for paths that the user asked to carry, or nil if there are none.
func (in *Installed) wanted(tree fs.FS, root string) (func(p string, folder bool) bool, error) {
	const name = ".worktreeinclude"
	data, err := fs.ReadFile(tree, name)
	if err != nil {
		data = []byte(head(filepath.Join(root, name), maxManifest)) // it may be ignored itself
	}
	if data, err = text.Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
	}
	if len(patterns)+len(in.options.Carry) == 0 {
		return nil, nil
	}
	matcher := gitignore.NewMatcher(patterns)
	return func(p string, folder bool) bool {
		return matcher.Match(strings.Split(p, "/"), folder) || paths.Match(p, in.options.Carry...)
	}, nil
}

// consider decides what becomes of an ignored path. Only the outermost ones are carried on a guess.
func (s *survey) consider(tree fs.FS, p string, wanted func(string, bool) bool, guess bool) {
	name, source := path.Base(p), filepath.Join(s.root, p)
	if name == trace.ContextDir || name == ".git" || strings.HasPrefix(p, trace.ContextDir+"/") || s.covers(p) {
		return
	}
	info, err := os.Stat(source)
	if err != nil {
		return
	}
	folder, it := info.IsDir(), item{path: p, role: generated}
	limit := int64(-1)
	switch {
	case folder && name == "node_modules":
		it.role = modules
	case folder && (exists(source+"/pyvenv.cfg") || exists(source+"/conda-meta")):
		s.venvs = append(s.venvs, p)
		return
	case folder && s.holdsPackages(p):
		it.role = packages
	case folder && guess && s.isBuild(tree, p, &it.owner):
		it.role = build
	case wanted != nil && wanted(p, folder):
		it.role = asked
	case guess && s.isGenerated(p, folder):
		limit = max(maxUnasked-s.unasked, 0)
	default:
		// Cargo and others tag their large folders as caches.
		if link, _ := os.Readlink(source); folder && wanted != nil && link == "" && !exists(source+"/CACHEDIR.TAG") && !exists(source+"/.git") {
			children, _ := os.ReadDir(source)
			for _, child := range children {
				s.consider(tree, p+"/"+child.Name(), wanted, false)
			}
		}
		return
	}
	var skip func(string) bool
	if it.role == asked {
		skip = func(child string) bool { return !wanted(child, false) && !wanted(child, true) }
	}
	if link, err := os.Lstat(source); err == nil && (it.role == asked || it.role == generated) {
		info = link // a link stays one: it may lead to a whole disk
	}
	if it.entry = list(s.root, p, info, limit, skip); it.entry == nil {
		return
	}
	if s.items = append(s.items, it); limit >= 0 {
		s.unasked += it.entry.size
	}
}

// covers reports whether p lies in the folder that was last taken. Git lists paths in order.
func (s *survey) covers(p string) bool {
	return len(s.items) > 0 && strings.HasPrefix(p, s.items[len(s.items)-1].path+"/") ||
		len(s.venvs) > 0 && strings.HasPrefix(p, s.venvs[len(s.venvs)-1]+"/")
}

// isBuild reports whether a Node package's ignored folder is one that tests may load:
// importers are led there, the test script names it, or a program in another language may embed it.
func (s *survey) isBuild(tree fs.FS, p string, owner *string) bool {
	name := path.Base(p)
	pkg := npm.Read(tree, path.Dir(p))
	if pkg == nil {
		return false
	}
	*owner = pkg.Dir
	if slices.ContainsFunc(pkg.Entries, func(entry string) bool { _, in := paths.Under(entry, p); return in }) {
		return true
	}
	if !slices.Contains([]string{"dist", "build", "out", "lib"}, name) {
		return false
	}
	return strings.Contains(pkg.Script("test"), name+"/") ||
		slices.ContainsFunc(s.layout.dirs("go.mod", "Cargo.toml"), func(dir string) bool { _, in := paths.Under(p, dir); return in })
}

// isGenerated reports whether an ignored path looks like a build product that lies among the sources.
func (s *survey) isGenerated(p string, folder bool) bool {
	name := path.Base(p)
	if !folder {
		switch path.Ext(name) {
		case ".py", ".pyi", ".go", ".rs", ".java", ".js", ".cjs", ".mjs", ".ts", ".c", ".h", ".mo", ".wasm":
			return !paths.IsTestPath(p)
		}
		return origin.IsCompiled(name) || paths.IsLockfile(name) || name == "go.work" || name == ".pnp.data.json"
	}
	switch {
	case strings.HasSuffix(name, ".egg-info"), path.Base(path.Dir(p)) == ".yarn":
		return true
	case slices.Contains([]string{"gen", "generated", "__generated__", "_generated"}, name):
		return true
	case name == "vendor":
		return exists(filepath.Join(s.root, p, "modules.txt"))
	case strings.HasPrefix(name, ".") || strings.Contains(name, "cache"),
		slices.Contains([]string{"tmp", "temp", "log", "logs", "coverage", "htmlcov", "target", "build", "_build", "bin", "obj", "out"}, name):
		return false
	}
	// What lies beside a manifest is its build tool's output, or the user's own.
	dir := path.Dir(p)
	return dir != "." && !slices.ContainsFunc(s.layout.manifests, func(m string) bool { return path.Dir(m) == dir }) &&
		!exists(filepath.Join(s.root, p, ".git"))
}

// edits returns the paths in which tree differs from what the user sees, and so from what their build products were made of.
func (in *Installed) edits(ctx context.Context, tree checkpoint.ID) (_ []string, err error) {
	in.mu.Lock()
	if in.current == "" {
		in.current, err = in.repo.Snapshot(ctx)
	}
	current := in.current
	in.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return changedPaths(ctx, in.repo, current, tree)
}
