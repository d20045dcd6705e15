package deps

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

// mise and direnv read a config only where the user has approved it, and a tree is another place.
// A tree gets that approval for the same content. It is read from their records: neither is run.

// Distrusted is a version manager's config that the user has not approved as it is in the tree.
type Distrusted struct {
	File string
	// Edited is set if the tree's differs from the user's or the base's.
	Edited bool
	// Command approves it, and is what the manager's refusal tells the user to run.
	Command string
}

// trust is what the user's version managers trust. Each is nil unless it is installed.
type trust struct {
	mise   *miseTrust
	direnv *direnvTrust
	// configs has the user's own copy of each config of the project, by its path.
	configs map[string]usersConfig
}

type usersConfig struct {
	content  string
	approved bool
}

func readTrust(v toolchain.View) trust {
	t := trust{readMiseTrust(v), readDirenvTrust(v), map[string]usersConfig{}}
	add := func(is func(p string) bool, approves func(file, content string) bool) {
		for _, p := range named(v, is) {
			content := toolchain.Read(v.Root, p)
			t.configs[p] = usersConfig{content, approves(filepath.Join(v.Root, p), content)}
		}
	}
	if t.mise != nil {
		add(isMiseConfig, t.mise.approves)
	}
	if t.direnv != nil {
		add(isDirenvConfig, t.direnv.approves)
	}
	return t
}

// trusted returns the full paths of those of the tree's configs that the user has approved: just as they have them, and as the base has them.
// It notes the others, which command would approve.
func (e *Env) trusted(is func(p string) bool, command string) (files []string) {
	for _, p := range named(e.View, is) {
		users := e.survey.trust.configs[p]
		var edited bool
		if e.Tracks(p) { // the check tree's file is not opened, or it would count as read by the check
			now, _ := fs.ReadFile(e.FS, p)
			onBase, err := fs.ReadFile(e.Base, p)
			edited = err != nil || string(now) != string(onBase) || string(text.Normalize(now)) != string(text.Normalize([]byte(users.content)))
		} else {
			edited = toolchain.Read(e.Path(p)) != users.content
		}
		if users.approved && !edited {
			files = append(files, e.Path(p))
		} else {
			e.Distrusted = append(e.Distrusted, Distrusted{p, edited, command})
		}
	}
	return files
}

// named returns the tracked and carried files of a view for which is holds.
func named(v toolchain.View, is func(p string) bool) (found []string) {
	for _, f := range v.Files {
		if is(f.Path) {
			found = append(found, f.Path)
		}
	}
	return append(found, slices.DeleteFunc(slices.Clone(v.Carried), func(p string) bool { return !is(p) })...)
}

// xdgFolder returns a program's folder: the one in its own variable, or else the one of its name in an XDG folder.
func xdgFolder(v toolchain.View, own, variable, usual, name string) string {
	return cmp.Or(v.Environ.Get(own), filepath.Join(v.UsersFolder(variable, usual), name))
}

// fromHome returns the paths of a user's settings, in which "~" is the home folder, without links.
func fromHome(v toolchain.View, paths []string) (resolved []string) {
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(p+"/", "~/"); ok {
			p = v.Home(rest)
		}
		if filepath.IsAbs(p) {
			resolved = append(resolved, fspath.Resolve(p))
		}
	}
	return resolved
}

func liesInOneOf(file string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return folder == "/" || isWithin(file, folder) })
}
