package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/origin"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
	"gateloop/trace"
)

// maxUnasked is how many bytes of ignored files are carried on a guess. What does not fit is left out.
const maxUnasked = 512 << 20

// Installed is what the user's checkout has beside its tracked files. It looks once, when first asked.
type Installed struct {
	repo    *checkpoint.Repo
	base    checkpoint.ID
	options Options

	mu sync.Mutex
	// surveyed is nil until it is first asked for, and again once more is known of the checks' needs.
	surveyed *survey
	current  checkpoint.ID // what the user sees
	// lacking has each [toolchain.Downloads] of which the user's cache is known to lack something.
	lacking sync.Map
}

// NewInstalled returns a view of repo's checkout for the runs of one base. It does no work yet.
func NewInstalled(repo *checkpoint.Repo, base checkpoint.ID, options Options) *Installed {
	return &Installed{repo: repo, base: base, options: options}
}

// survey is the look at the user's ignored files. Once done, it does not change. Its view is of the base, but for its FS.
type survey struct {
	toolchain.View
	items   []item
	unasked int64 // bytes carried on a guess
	// leftBehind has the outermost ignored paths that are no item by themselves. secrets has those that would be, but for a credential.
	leftBehind, secrets []string
	needs               Needs
	trust               trust
	// clean marks the files that are known to hold no credential.
	clean marks
	// wanted tests for the paths that the user asked to carry. It is nil if there are none.
	wanted func(p string, folder bool) bool
}

// item is an ignored file or folder that new trees get a copy of.
type item struct {
	path  string
	role  role
	entry *entry
}

type role int

const (
	packages  role = iota // what a package manager has installed
	asked                 // by .worktreeinclude or "carry"
	build                 // the build folder of the project above it
	generated             // any other build product
	versions              // says which version of a tool to use
	needed                // by the checks, as was seen
)

// view returns a tree beside the user's checkout.
func (in *Installed) view(ctx context.Context, tree checkpoint.ID) (v toolchain.View, err error) {
	s, err := in.survey(ctx)
	if err != nil {
		return v, err
	}
	return in.viewFrom(ctx, s, tree)
}

func (in *Installed) viewFrom(ctx context.Context, s *survey, tree checkpoint.ID) (v toolchain.View, err error) {
	if v = s.View; tree != in.base {
		v, err = in.read(ctx, tree, v.Checkout)
	}
	v.FS = in.repo.FS(ctx, tree)
	return v, err
}

func (in *Installed) read(ctx context.Context, tree checkpoint.ID, checkout *toolchain.Checkout) (toolchain.View, error) {
	files, err := in.repo.Files(ctx, tree)
	v := toolchain.View{Checkout: checkout, FS: in.repo.FS(ctx, tree), Files: files}
	for _, f := range files {
		if paths.IsManifest(f.Path) && !isForeign(f.Path) {
			v.Manifests = append(v.Manifests, f.Path)
		}
	}
	return v, err
}

func (in *Installed) survey(ctx context.Context) (_ *survey, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.surveyed != nil {
		return in.surveyed, nil
	}
	s, checkout := &survey{}, &toolchain.Checkout{
		Repo: in.repo, Root: fspath.Resolve(in.repo.Root), Environ: in.options.Env,
		IsDoc: paths.IsDoc, IsSource: paths.IsSource, IsTestPath: paths.IsTestPath, IsNative: origin.IsNative,
	}
	if s.View, err = in.read(ctx, in.base, checkout); err != nil {
		return nil, err
	}
	ignored, err := in.repo.Ignored(ctx)
	if err := errors.Join(err, s.readWanted(in.options.Carry)); err != nil {
		return nil, err
	}
	s.clean.load(filepath.Join(in.repo.CacheDir, "vetted"))
	for _, p := range ignored {
		s.consider(strings.TrimSuffix(p, "/"), true)
	}
	for _, f := range s.Files {
		if dir, name := path.Split(f.Path); dir != "" && slices.Contains(environmentMarks, name) && toolchain.Exists(s.Root, dir, "bin") {
			s.Environments = append(s.Environments, path.Clean(dir)) // one that the user forgot to ignore
		}
	}
	_ = s.clean.save() // or they are read again
	s.takeNeeds(in.options.Setup)
	s.trust = readTrust(s.View)
	in.surveyed = s
	return s, nil
}

func (s *survey) readWanted(carry []string) error {
	const name = ".worktreeinclude"
	data, err := fs.ReadFile(s.FS, name)
	if err != nil {
		data = []byte(toolchain.Read(s.Root, name)) // it may be ignored itself
	}
	if data, err = text.Decode(data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
	}
	if matcher := gitignore.NewMatcher(patterns); len(patterns)+len(carry) > 0 {
		s.wanted = func(p string, folder bool) bool {
			return matcher.Match(strings.Split(p, "/"), folder) || paths.Match(p, carry...)
		}
	}
	return nil
}

// consider decides what becomes of an ignored path. Only the outermost ones are carried on a guess.
func (s *survey) consider(p string, guess bool) {
	name, source := path.Base(p), filepath.Join(s.Root, p)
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
	case folder && holdsAny(source, environmentMarks...):
		s.Environments = append(s.Environments, p)
		return
	case folder && holdsPackages(source):
		it.role = packages
	case folder && guess && s.isBuild(p):
		it.role, s.Built = build, append(s.Built, path.Dir(p))
	case s.wanted != nil && s.wanted(p, folder):
		it.role = asked
	case guess && !folder && choosesVersions(p):
		it.role, limit = versions, maxVetted
	case guess && s.isGenerated(p, folder):
		limit = max(maxUnasked-s.unasked, 0)
	default:
		if guess {
			s.leftBehind = append(s.leftBehind, p)
		}
		// Build tools tag their large folders as caches.
		link, _ := os.Readlink(source)
		if folder && s.wanted != nil && link == "" && !holdsAny(source, "CACHEDIR.TAG", ".git") {
			children, _ := os.ReadDir(source)
			for _, child := range children {
				s.consider(p+"/"+child.Name(), false)
			}
		}
		return
	}
	var skip func(string) bool
	if it.role == asked {
		skip = func(child string) bool { return !s.wanted(child, false) && !s.wanted(child, true) }
	}
	if link, err := os.Lstat(source); err == nil && (it.role == asked || it.role == generated) {
		info = link // a link stays one: it may lead to a whole disk
	}
	if it.entry = list(s.Root, p, info, limit, skip); it.entry == nil {
		s.leftBehind = append(s.leftBehind, p)
		return
	}
	if limit >= 0 && !isMetadata(p, folder) && s.withoutCredentials(p, it.entry) == nil {
		return
	}
	if s.items, s.Carried = append(s.items, it), append(s.Carried, p); limit >= 0 {
		s.unasked += it.entry.size
	}
}

// covers reports whether p lies in the folder that was last taken. Git lists paths in order.
func (s *survey) covers(p string) bool {
	inLast := func(folders []string) bool {
		return len(folders) > 0 && strings.HasPrefix(p, folders[len(folders)-1]+"/")
	}
	return inLast(s.Carried) || inLast(s.Environments)
}

func holdsAny(folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return toolchain.Exists(folder, name) })
}

// holdsPackages reports whether a package manager has installed into a folder on disk, or keeps its settings there.
func holdsPackages(folder string) bool {
	return slices.ContainsFunc(installedMarks, func(glob string) bool {
		name, inside, _ := strings.Cut(glob, "/")
		if named, _ := path.Match(name, path.Base(folder)); !named {
			return false
		}
		found, _ := fs.Glob(os.DirFS(folder), cmp.Or(inside, "."))
		return len(found) > 0
	})
}

func (s *survey) isBuild(folder string) bool {
	return slices.ContainsFunc(registry.Toolchains, func(t *toolchain.Tools) bool {
		return t.Builds.IsLoaded != nil && t.Builds.IsLoaded(s.View, folder, s.mayBeEmbedded(folder))
	})
}

func (s *survey) mayBeEmbedded(folder string) bool {
	return slices.ContainsFunc(s.Projects(embedding...), func(project string) bool { return runner.IsWithin(folder, project) })
}

// isGenerated reports whether an ignored path looks like a build product that lies among the sources.
func (s *survey) isGenerated(p string, folder bool) bool {
	switch name := path.Base(p); {
	case isMetadata(p, folder):
		return true
	case !folder:
		return slices.Contains(generatedKinds, path.Ext(name)) && !paths.IsTestPath(p) || origin.IsCompiled(name) || paths.IsLockfile(name)
	case slices.Contains([]string{"gen", "generated", "__generated__", "_generated"}, name):
		return true
	case strings.HasPrefix(name, ".") || strings.Contains(name, "cache"),
		slices.Contains([]string{"tmp", "temp", "log", "logs", "coverage", "htmlcov", "target", "build", "_build", "bin", "obj", "out", "vendor"}, name):
		return false
	}
	// What lies beside a manifest is its build tool's output, or the user's own.
	dir := path.Dir(p)
	return dir != "." && !slices.ContainsFunc(s.Manifests, func(m string) bool { return path.Dir(m) == dir }) &&
		!toolchain.Exists(s.Root, p, ".git")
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
