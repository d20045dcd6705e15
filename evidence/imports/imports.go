// Package imports opens a tree as a project in all the languages, whose imports can then be resolved.
package imports

import (
	"io/fs"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// NewProject returns the project of a tree and its files, which are sorted by path. It reads nothing yet.
func NewProject(tree fs.FS, files []checkpoint.File) *lang.Project {
	return lang.NewProject(tree, files, lang.Roles{
		Of: registry.Of, Ecosystem: registry.Ecosystem,
		IsTestPath: paths.IsTestPath, IsTestSupport: paths.IsTestSupport, IsTestData: paths.IsTestData, IsVendored: paths.IsVendored,
	})
}
