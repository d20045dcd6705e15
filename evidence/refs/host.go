package refs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// hasFile reports whether a file that git ignores is on the host all the same, with or without an extension.
func hasFile(host lang.Host, file string) bool {
	name := path.Base(file)
	return slices.ContainsFunc(host.Roots, func(root string) bool {
		entries, _ := os.ReadDir(filepath.Join(root, path.Dir(file)))
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name || strings.HasPrefix(e.Name(), name+".") })
	})
}

func hasProgram(host lang.Host, from, name string) bool {
	return host.Program(name) != "" || slices.ContainsFunc(host.Above(from), func(dir string) bool {
		return slices.ContainsFunc(programFolders, func(folder string) bool { return lang.Exists(dir, folder, name) })
	})
}

func (f *finder) isInstalled(from, pkg string) bool {
	installed := registry.Of(from).References.IsInstalled
	return installed != nil && installed(f.New.Project, f.host, from, pkg)
}
