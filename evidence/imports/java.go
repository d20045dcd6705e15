package imports

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

var jvmExtensions = []string{".java", ".kt", ".scala", ".groovy"}

// JavaFolders returns the folders, under any source root, that hold a package's files.
func (r *Resolver) JavaFolders(pkg string) []string {
	all := r.roots.get("java", func() (dirs []string) {
		for _, f := range r.files {
			if slices.Contains(jvmExtensions, path.Ext(f.Path)) {
				if dir := path.Dir(f.Path); len(dirs) == 0 || dirs[len(dirs)-1] != dir {
					dirs = append(dirs, dir)
				}
			}
		}
		slices.Sort(dirs)
		return slices.Compact(dirs)
	})
	return r.roots.get("java:"+pkg, func() (dirs []string) {
		suffix := "/" + strings.ReplaceAll(pkg, ".", "/")
		for _, dir := range all {
			if strings.HasSuffix(dir, suffix) || dir == suffix[1:] {
				dirs = append(dirs, dir)
			}
		}
		return dirs
	})
}

func (r *Resolver) locateJava(imp lang.Import) Target {
	pkg, class := imp.Path, ""
	if dot := strings.LastIndexByte(pkg, '.'); dot >= 0 && (lang.IsCapitalized(pkg[dot+1:]) || !slices.Contains(imp.Names, "*")) {
		pkg, class = pkg[:dot], pkg[dot+1:]
	}
	var files []string
	dirs, foreign := r.JavaFolders(pkg), false
	for _, dir := range dirs {
		for _, file := range r.In(dir) {
			if ext := path.Ext(file); slices.Contains(jvmExtensions, ext) {
				if foreign = foreign || ext != ".java"; class == "" || Stem(file) == class {
					files = append(files, file)
				}
			}
		}
	}
	switch {
	case len(files) > 0:
		return local(files...)
	case isJavaStandard(pkg):
		return Target{Status: Standard}
	case foreign: // Those languages do not name files for their classes.
		return Target{}
	case len(dirs) > 0:
		return Target{Status: Missing, Wanted: path.Join(dirs[0], class)}
	}
	for parent := pkg; strings.Count(parent, ".") > 1; {
		parent = parent[:strings.LastIndexByte(parent, '.')]
		if dirs := r.JavaFolders(parent); len(dirs) > 0 {
			wanted := path.Join(dirs[0], strings.ReplaceAll(pkg[len(parent):], ".", "/"))
			return Target{Status: Missing, Wanted: wanted, Doubt: "a dependency or a code generator may supply it"}
		}
	}
	return Target{Status: External, Package: pkg}
}
