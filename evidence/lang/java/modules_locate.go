package java

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

var jvmExtensions = []string{".java", ".kt", ".scala", ".groovy"}

// packageFolders returns the folders, under any source root, that hold a package's files.
func packageFolders(p *lang.Project, pkg string) []string {
	all := lang.Cached(p, "java folders", "", func() (dirs []string) {
		for _, f := range p.Under(".") {
			if slices.Contains(jvmExtensions, path.Ext(f.Path)) {
				if dir := path.Dir(f.Path); len(dirs) == 0 || dirs[len(dirs)-1] != dir {
					dirs = append(dirs, dir)
				}
			}
		}
		slices.Sort(dirs)
		return slices.Compact(dirs)
	})
	return lang.Cached(p, "java package", pkg, func() (dirs []string) {
		suffix := "/" + strings.ReplaceAll(pkg, ".", "/")
		for _, dir := range all {
			if strings.HasSuffix(dir, suffix) || dir == suffix[1:] {
				dirs = append(dirs, dir)
			}
		}
		return dirs
	})
}

func locate(p *lang.Project, _ string, imp lang.Import) lang.Target {
	pkg, class := imp.Path, ""
	if dot := strings.LastIndexByte(pkg, '.'); dot >= 0 && (lang.IsCapitalized(pkg[dot+1:]) || !slices.Contains(imp.Names, "*")) {
		pkg, class = pkg[:dot], pkg[dot+1:]
	}
	var files []string
	dirs, foreign := packageFolders(p, pkg), false
	for _, dir := range dirs {
		for _, file := range p.In(dir) {
			if ext := path.Ext(file); slices.Contains(jvmExtensions, ext) {
				if foreign = foreign || ext != ".java"; class == "" || lang.Stem(file) == class {
					files = append(files, file)
				}
			}
		}
	}
	switch {
	case len(files) > 0:
		return lang.InFiles(files...)
	case isStandard(pkg):
		return lang.Target{Status: lang.Standard}
	case foreign: // Those languages do not name files for their classes.
		return lang.Target{}
	case len(dirs) > 0:
		return lang.Target{Status: lang.Missing, Wanted: path.Join(dirs[0], class)}
	}
	for parent := pkg; strings.Count(parent, ".") > 1; {
		parent = parent[:strings.LastIndexByte(parent, '.')]
		if dirs := packageFolders(p, parent); len(dirs) > 0 {
			wanted := path.Join(dirs[0], strings.ReplaceAll(pkg[len(parent):], ".", "/"))
			return lang.Target{Status: lang.Missing, Wanted: wanted, Doubt: "a dependency or a code generator may supply it"}
		}
	}
	return lang.Target{Status: lang.External, Package: pkg}
}
