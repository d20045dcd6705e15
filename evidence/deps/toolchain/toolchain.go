// Package toolchain says what Gateloop must know to give a new tree a language's dependencies, and has what those descriptions share.
// Package deps goes through the descriptions, and does the copying and the confining.
package toolchain

import (
	"context"

	"gateloop/checkpoint"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/credentials"
	"gateloop/executor/proc"
)

// Tools describes the package managers and build tools of one language. Any field may be left out.
type Tools struct {
	Ignored Ignored
	Sources Sources
	Builds  Builds
	Logins  Logins

	// Variables are set in every tree, as in [Tree.SetAll].
	Variables []string
	// SearchPaths name the variables whose paths into the user's checkout are made to lead into the tree.
	SearchPaths []string
	// VersionFiles name the files that choose a tool's version, each with the variable that does the same, if there is one.
	VersionFiles map[string]string
	// LocalPaths return, by a manifest's name, the folders that it takes code from, as it spells them.
	LocalPaths map[string]func(manifest []byte) []string
	// Downloads is set where the tools load sources straight from their download cache.
	Downloads *Downloads
	// Unreachable are texts with which a tool says that it could not download something.
	Unreachable []string

	// Caches points the tools at caches of the tree's own, where Variables are not enough. It is the first step, and comes even in the user's checkout.
	Caches func(*Tree) error
	// Provide follows the copies, in any tree but the user's checkout. It installs what [Tree.ToInstall] calls for.
	Provide func(context.Context, *Tree) error
	// Prepare makes a command for dir use the tree's own tools. program is its first word, as the user spelled it.
	Prepare func(ctx context.Context, t *Tree, c *Command, program, dir string) error
	// Activate is the last step in an agent's worktree. It sets what Prepare would, since an agent's commands do not pass through us.
	Activate func(context.Context, *Tree) error
	// Precompile comes before each check, and may build what later trees can use. It leaves any failure for the check to find.
	Precompile func(context.Context, *Tree, proc.Spec)

	// Locate reports whether Prepare would supply a command's program, or why the command could not start.
	Locate func(context.Context, View, runner.Command) (found bool, err error)
	// Uninstalled returns those of a project's declared packages that a failure may be for want of, and the command that installs them.
	Uninstalled func(context.Context, Lack) (packages []string, install runner.Command)
	// Reads returns the files outside the repository with which a command's result may change.
	Reads func(context.Context, View, runner.Command) []string
}

// A Lack is a check that fails on the base, perhaps for want of something.
type Lack struct {
	View
	Base checkpoint.ID
	// Check is the command, and Output what its failures say.
	Check  runner.Command
	Output string
	// Absent has the paths that they may need, and that a clean tree lacks. Not each need exist anywhere.
	Absent []string
}

// Ignored says which of the ignored files in the user's checkout are the language's.
type Ignored struct {
	// Installed has globs, from a folder's name on, that show it to hold installed packages. New trees get a copy, whatever its size.
	Installed []string
	// Packages is set where generators write among the installed packages.
	Packages *Packages
	// Metadata has globs for the ends of the paths of what tools write about a project. That is copied, and never stale. A folder's ends in "/".
	Metadata []string
	// Caches are the ends of the paths that hold results made from the user's code. They are left out of every copy.
	Caches []string
	// Environments name the files that mark a folder, with a "bin" of its own, which is not copied: Provide stands in for it.
	Environments []string
	// Rewrite returns what the copy of a file needs done to its text, or nil.
	Rewrite func(t *Tree, file string) func(string) string
}

// Packages tells installed packages from the generated folders among them.
type Packages struct {
	// Folder is the name of the folder of them all. A package has a Manifest, and Commands is the folder of their programs.
	Folder, Manifest, Commands string
	// Groups has globs for the ends of the paths of the folders that hold further packages.
	Groups []string
}

// Sources says what is made from what. The lists are of extensions.
type Sources struct {
	// Generated files are copied if they are ignored, since a generator may have written them.
	Generated []string
	// Native files are compiled into Libraries.
	Native, Libraries []string
	// A Transpiled file is turned into one of the same name among Outputs.
	Transpiled, Outputs []string
	// Scripts are run by themselves, if no other file imports them.
	Scripts []string
	// Commands return, by a file's name or extension, the commands in its text that may start a generator.
	Commands map[string]func(content string) []string
}

// Builds describes the build folders of the language's projects.
type Builds struct {
	// Embedding names the manifests of the projects that may embed the build of another language's.
	// Incremental names those whose build is kept from tree to tree, and so may hold a file that it does not open again.
	Embedding, Incremental []string
	// IsLoaded reports whether an ignored folder is the build of the project above it, and one that tests may load.
	// The folder lies in an Embedding project if mayBeEmbedded is set.
	IsLoaded func(v View, folder string, mayBeEmbedded bool) bool
	// Stale returns those of [Checkout.Built] that the changed files feed, each after those that it uses. They are not copied.
	// readers returns the files that name a data file among changed, which takes a look at the whole tree.
	Stale func(t *Tree, changed []string, readers func() []string) []string
	// HasUsers reports whether another project of the tree may load the build of the one in dir.
	HasUsers func(t *Tree, dir string) bool
	// Generators returns the commands that may make generated files anew, in the order to try them.
	Generators func(*Tree) []runner.Command
	// Makers returns the commands that may make the ignored files that a failure is for want of, in the order to run them.
	Makers func(context.Context, Lack) []runner.Command
	// Rebuild follows the generators, and makes the builds that Stale returned.
	Rebuild func(ctx context.Context, t *Tree, stale []string)
}

// Logins says how the tools get at private registries.
type Logins struct {
	// Settings name the files of a project that may name the variable of a login. Those of Ignorable count also where git ignores them.
	Settings, Ignorable []string
	// NeedsGit reports whether packages are cloned although no manifest has their address.
	NeedsGit func(*Tree) bool
	// LendSettings has the tools read the copies, without logins, of the withheld settings. It may write in dir.
	LendSettings func(t *Tree, dir string) error
	// Missed returns the withheld credentials that the output of a failure asks for without naming them.
	Missed func(t *Tree, output string) credentials.Set
}

// Downloads is a cache that checks may read and not write: the sources that they load must stay as they were published.
// They read the user's until that lacks something. An agent always has its own.
type Downloads struct {
	// UseOwn switches the tree to the cache of its role, filled from the user's, and returns the folders that a download writes.
	UseOwn func(*Tree) (write []string, err error)
	// Lacks reports whether a command's output says that it could not write the cache.
	Lacks func(t *Tree, output string) bool
	// Fetch downloads what the project of a Manifest needs, and runs none of its code unless a file that matches a glob of Steering says so.
	// Where Lockfile is set, a project below a check's folder that has none is left to its workspace.
	Fetch, Steering    []string
	Manifest, Lockfile string
}
