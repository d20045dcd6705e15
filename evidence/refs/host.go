package refs

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/executor/proc"
)

// A host is what is installed on this machine. It is asked only about references that the tree cannot satisfy.
type host struct {
	roots      []string
	pythonPath func() []string
}

func newHost(ctx context.Context, options Options) *host {
	h := &host{roots: options.Roots}
	h.pythonPath = sync.OnceValue(func() (dirs []string) {
		if len(h.roots) == 0 {
			return nil
		}
		asked := map[string]bool{}
		for _, name := range append([]string{"python3", "python", "pytest"}, options.Programs...) {
			program, err := exec.LookPath(name)
			if err != nil {
				continue
			}
			target, _ := filepath.EvalSymlinks(program)
			dirs = append(dirs, sitePackages(filepath.Join(program, "..", ".."))...)
			dirs = append(dirs, sitePackages(filepath.Join(target, "..", ".."))...)
			// An interpreter inside the checkout is never run, since the change may have written to it.
			outside := filepath.IsAbs(program) && !slices.ContainsFunc(h.roots, func(root string) bool { return strings.HasPrefix(program, root+"/") })
			if dir := filepath.Dir(program); outside && !asked[dir] && strings.HasPrefix(filepath.Base(program), "python") {
				asked[dir] = true
				out, _ := proc.Output(ctx, proc.Spec{
					Argv: []string{program, "-c", "import sys; print('\\n'.join(sys.path[1:]))"}, Dir: "/", Timeout: 10 * time.Second,
				})
				dirs = append(dirs, strings.Split(string(out), "\n")...)
			}
		}
		return dirs
	})
	return h
}

// above returns each folder from that of file up, under each root.
func (h *host) above(file string) (dirs []string) {
	for _, root := range h.roots {
		for dir := range imports.Up(path.Dir(file)) {
			dirs = append(dirs, filepath.Join(root, dir))
		}
	}
	return dirs
}

func exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

// holds reports whether dir has an entry called name, with or without an extension.
func holds(dir, name string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name || strings.HasPrefix(e.Name(), name+".") })
}

// hasFile reports whether a file that git ignores is there all the same.
func (h *host) hasFile(name string) bool {
	return slices.ContainsFunc(h.roots, func(root string) bool { return holds(filepath.Join(root, path.Dir(name)), path.Base(name)) })
}

func (h *host) hasProgram(from, name string) bool {
	if _, err := exec.LookPath(name); err == nil {
		return true
	}
	return slices.ContainsFunc(h.above(from), func(dir string) bool {
		return exists(dir, "node_modules", ".bin", name) || exists(dir, ".venv", "bin", name) || exists(dir, "venv", "bin", name)
	})
}

// hasPackage reports whether a package is installed. Go, Rust and Java builds see only what is declared.
func (h *host) hasPackage(from, pkg string) bool {
	switch registry.Of(from).Name.Family() {
	case lang.JavaScript:
		dirs := h.above(from)
		for _, root := range h.roots {
			dirs = slices.AppendSeq(dirs, imports.Up(filepath.Dir(root)))
		}
		return slices.ContainsFunc(dirs, func(dir string) bool {
			return exists(dir, "node_modules", pkg) || exists(dir, "node_modules", "@types", pkg)
		})
	case lang.Python:
		has := func(dir string) bool { return sitePackagesHold(dir, pkg) }
		return slices.ContainsFunc(h.virtualEnvironments(from), has) || slices.ContainsFunc(h.pythonPath(), has)
	}
	return false
}

// sitePackagesHold finds a package by its module or, since an editable install has none there, by its metadata.
func sitePackagesHold(dir, pkg string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		module, _, _ := strings.Cut(e.Name(), ".")
		distribution, _, _ := strings.Cut(e.Name(), "-")
		return module == pkg || strings.HasSuffix(e.Name(), "-info") && strings.EqualFold(distribution, pkg)
	})
}

// virtualEnvironments returns the site-packages folders of the environments that lie above from.
func (h *host) virtualEnvironments(from string) (sites []string) {
	for _, dir := range h.above(from) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !entry.Type().IsRegular() && exists(dir, entry.Name(), "pyvenv.cfg") {
				sites = append(sites, sitePackages(filepath.Join(dir, entry.Name()))...)
			}
		}
	}
	return sites
}

// sitePackages returns the folders where a Python environment installs packages.
func sitePackages(prefix string) (sites []string) {
	versions, _ := os.ReadDir(filepath.Join(prefix, "lib"))
	for _, version := range versions {
		if strings.HasPrefix(version.Name(), "py") {
			sites = append(sites, filepath.Join(prefix, "lib", version.Name(), "site-packages"))
		}
	}
	return sites
}
