package python

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

func isInstalled(p *lang.Project, host lang.Host, from, pkg string) bool {
	has := func(dir string) bool { return sitePackagesHold(dir, pkg) }
	return slices.ContainsFunc(virtualEnvironments(host, from), has) ||
		len(host.Roots) > 0 && slices.ContainsFunc(lang.Cached(p, "python path", "", func() []string { return searchPath(host) }), has)
}

// searchPath returns the folders in which the host's interpreters, and those behind the checks' programs, find packages.
func searchPath(host lang.Host) (dirs []string) {
	asked := map[string]bool{}
	for _, name := range append([]string{"python3", "python", "pytest"}, host.Programs...) {
		program := host.Program(name)
		if program == "" {
			continue
		}
		target, _ := filepath.EvalSymlinks(program)
		dirs = append(dirs, sitePackages(filepath.Join(program, "..", ".."))...)
		dirs = append(dirs, sitePackages(filepath.Join(target, "..", ".."))...)
		if dir := filepath.Dir(program); !asked[dir] && strings.HasPrefix(filepath.Base(program), "python") {
			asked[dir] = true
			dirs = append(dirs, host.Lines(program, "-c", "import sys; print('\\n'.join(sys.path[1:]))")...)
		}
	}
	return dirs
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
func virtualEnvironments(host lang.Host, from string) (sites []string) {
	for _, dir := range host.Above(from) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !entry.Type().IsRegular() && lang.Exists(dir, entry.Name(), "pyvenv.cfg") {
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
