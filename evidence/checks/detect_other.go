package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// rust checks a crate's whole workspace, since Cargo builds its members together.
func (d *detector) rust(dir string) []Check {
	if !d.has(dir, "Cargo.toml") || strings.Contains(read(d.tree, dir, "Cargo.toml"), "cargo-fuzz") {
		return nil
	}
	for root := dir; ; root = path.Dir(root) {
		var manifest struct{ Workspace *struct{ Exclude []string } }
		_ = toml.Unmarshal([]byte(read(d.tree, root, "Cargo.toml")), &manifest)
		if w := manifest.Workspace; w != nil {
			if !slices.ContainsFunc(w.Exclude, func(out string) bool { _, in := within(dir, path.Join(root, out)); return in }) {
				return []Check{newCheck(root, "cargo", "test", "--workspace")}
			}
			break
		}
		if root == "." {
			break
		}
	}
	return []Check{newCheck(dir, "cargo", "test")}
}

// java checks a module from the top of its build, so that its neighbours come from the tree and not from installed jars.
func (d *detector) java(dir string) []Check {
	switch {
	case d.has(dir, "pom.xml"):
		top := dir
		for above := dir; above != "."; {
			above = path.Dir(above)
			if module, _ := within(top, above); strings.Contains(strings.ReplaceAll(read(d.tree, above, "pom.xml"), "<module>./", "<module>"), "<module>"+module) {
				top = above
			}
		}
		return []Check{newCheck(top, append(d.wrapper(top, "mvnw", "mvn"), "-B", "--fail-at-end", "test")...)}
	case d.has(dir, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		top := dir
		for above := dir; ; above = path.Dir(above) {
			if found := d.has(above, "settings.gradle", "settings.gradle.kts"); found || above == "." {
				if found {
					top = above
				}
				break
			}
		}
		return []Check{newCheck(top, append(d.wrapper(top, "gradlew", "gradle"), "--continue", "test")...)}
	}
	return nil
}

// wrapper returns the project's own launcher, or else the installed program.
func (d *detector) wrapper(dir, launcher, program string) []string {
	info, err := fs.Stat(d.tree, path.Join(dir, launcher))
	switch {
	case err != nil:
		return []string{program}
	case info.Mode()&0o100 == 0: // as committed from Windows
		return []string{"sh", launcher}
	}
	return []string{"./" + launcher}
}

// MakeTarget returns the check that the Makefile in dir offers, if any, whether or not Detect would choose it.
func MakeTarget(tree fs.FS, dir string) []Check {
	return (&detector{tree: tree, listings: map[string][]fs.DirEntry{}}).make(dir)
}

func (d *detector) make(dir string) []Check {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	i := slices.IndexFunc(names, func(name string) bool { return d.has(dir, name) })
	if i < 0 {
		return nil
	}
	var targets []string
	for line := range strings.Lines(read(d.tree, dir, names[i])) {
		before, after, rule := strings.Cut(line, ":")
		if rule && line[0] != '\t' && !strings.ContainsAny(before, "=#") && !strings.HasPrefix(strings.TrimLeft(after, ":"), "=") {
			targets = append(targets, strings.Fields(before)...)
		}
	}
	for _, target := range []string{"test", "tests", "check"} {
		if slices.Contains(targets, target) {
			return []Check{newCheck(dir, "make", target)}
		}
	}
	return nil
}
