package lang

// Modules says what manifests declare, and where imports lead. Any function may be nil.
type Modules struct {
	// ListsDependencies reports whether Dependencies can read the file.
	ListsDependencies func(file string) bool
	// Dependencies returns the version, as written, of each package that a manifest asks for. It reports false if the file does not parse.
	Dependencies func(p *Project, manifest string) (map[string]string, bool)
	// Scope says which manifests count for a file.
	Scope ManifestScope
	// Declares takes the place of [Project.Declares] where more than the manifests' lists decides.
	Declares func(p *Project, from, pkg string) bool
	// Provides reports whether the dependency is one that is imported as pkg. Without it, the names must be the same.
	Provides func(dependency, pkg string) bool
	// ImportWord returns a word that the files which import a dependency are likely to hold. Without it, that is its name.
	ImportWord func(dependency string) string
	// Pinned returns the packages that a lockfile installs, in a language that lets code import them undeclared.
	Pinned func(p *Project, lockfile string) []string

	// Locate resolves imp.Path as written in the file from, by the toolchain's rules. It reads manifests and the list of files, never source.
	Locate func(p *Project, from string, imp Import) Target
	// Standard has the names of the standard library's modules, which an import may write after StandardPrefix.
	Standard       WordSet
	StandardPrefix string
	// Separator stands between the elements of an import's path. It is empty where that is a file's path.
	Separator string
	// Submodules means that a name which is taken from a module may be a module inside it.
	Submodules bool
	// FolderStems are the names, without an extension, of the files that an import of their folder loads.
	FolderStems []string
	// SeesSiblings means that a file uses the definitions of the others in its folder without an import.
	SeesSiblings bool
	// PackageIsFolder means that an import takes a whole folder, in which it does not matter which file defines a name.
	PackageIsFolder bool
	// ImportPath returns the only path by which file can be imported, in a language that has but one.
	ImportPath func(p *Project, file string) string
	// ForwardsAll means that a file offers all that it imports, whether it means to or not.
	ForwardsAll bool
	// ListsExports reports whether the names that file offers but does not define are part of its interface.
	ListsExports func(file string) bool
	// IsPrivate reports whether other projects are not to import file, whose Package is pkg.
	IsPrivate func(file, pkg string) bool

	// MayUse returns the files that may depend on file, in any order and without parsing any. Without it, they are those that hold its ModuleName.
	MayUse func(p *Project, file string) []string
	// Unspelled returns the ways in which an import can start that leads to file and does not hold its ModuleName.
	Unspelled func(p *Project, file string) []string
	// Depends reports whether user depends on file, given whether it imports it. Without it, that alone decides.
	Depends func(p *Project, user, file string, imported bool) bool
}
