package hygiene

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// leftoverName matches the end of a name that editors, patch, merge tools, shells and systems give to what they leave behind.
var leftoverName = regexp.MustCompile(`(?i)\.(?:bak|backup|orig|rej|log|tmp|pyc|stackdump)(?:\.?\d+)?$|^\..+\.sw[m-p]$|~$|^#.+#$|^\.#` +
	`|^(?:nohup\.out|\.DS_Store|Thumbs\.db)$|(?-i:[._](?:BACKUP|BASE|LOCAL|REMOTE)[._]\d+)`)

// A Reader reports whether the tests read a file. Where that is not known, known is false.
type Reader func(file string) (reads, known bool)

// Strays returns the new files that tools left behind, and those that nothing has a use for.
func Strays(d *delta.Delta, testsRead Reader) (facts []Fact) {
	// Each stray costs a search of the tree, and a few make the point.
	const mostSearched = 50
	searched := 0
	for i := range d.Files {
		f := &d.Files[i]
		isLeftover := leftoverName.MatchString(path.Base(f.Path))
		isNew := f.Status == checkpoint.Added || f.Status == checkpoint.Renamed && isLeftover && !leftoverName.MatchString(path.Base(f.OldPath))
		if !isNew || paths.IsVendored(f.Path) || f.NewMode == checkpoint.ModeSubmodule {
			continue
		}
		reads, known := testsRead(f.Path)
		switch {
		case isLeftover:
			// A search or a linter opens every file, so that alone is no use.
			isUsed := (reads || !known) && (paths.IsTestData(f.Path) && reads || isNamedByTest(d, f.Path) || reads && isNamedByTest(d, path.Dir(f.Path)))
			if !isUsed && !hasPrecedent(d, f.Path) {
				facts = append(facts, Fact{Kind: Leftover, File: f.Path})
			}
		case reads || hasPlace(d, f.Path) || searched >= mostSearched:
		default:
			if searched++; !isReferredTo(d, f.Path) {
				facts = append(facts, Fact{Kind: Stray, File: f.Path})
			}
		}
	}
	return facts
}

// hasPrecedent reports whether the base keeps a file of this kind in the same folder or, among test data, in one near it.
func hasPrecedent(d *delta.Delta, file string) bool {
	dir := path.Dir(file)
	isData := paths.IsTestData(file)
	for isData && paths.IsTestData(dir) {
		dir = path.Dir(dir)
	}
	kind := func(name string) string {
		if found := leftoverName.FindString(path.Base(name)); found != "" {
			return found
		}
		return path.Ext(name)
	}
	return slices.ContainsFunc(d.Old.Under(dir), func(old checkpoint.File) bool {
		return (isData || path.Dir(old.Path) == dir) && kind(old.Path) == kind(file)
	})
}

// hasPlace reports whether tools or people find a file by where it lies, or by its name.
func hasPlace(d *delta.Delta, file string) bool {
	isForTools := strings.Contains("/"+file, "/.") || strings.Contains(path.Base(file), ".config.") ||
		paths.IsManifest(file) || paths.IsLockfile(file) || paths.IsRunnerConfig(file) || isLintConfig(file)
	// A folder of data, such as migrations, is read whole, and so is a package. Other code has to be named.
	isData := path.Dir(file) != "." && !paths.IsProgram(file) && path.Ext(file) != ".sh"
	isAmongItsKind := (isData || paths.SeesSiblings(file)) && hasPrecedent(d, file)
	return isForTools || isAmongItsKind || paths.IsTestPath(file) || paths.IsTestSupport(file) || paths.IsUsualDoc(file)
}

// naming returns the other files that have a file's name in them.
func naming(d *delta.Delta, file string) []string {
	name := path.Base(file)
	return slices.DeleteFunc(d.New.Containing(name), func(other string) bool {
		return other == file || leftoverName.MatchString(path.Base(other)) || !text.HasWord(d.New.Read(other), name)
	})
}

func isNamedByTest(d *delta.Delta, file string) bool {
	return file != "." && slices.ContainsFunc(naming(d, file), func(other string) bool { return paths.IsTestPath(other) || paths.IsTestSupport(other) })
}

func isReferredTo(d *delta.Delta, file string) bool {
	return len(naming(d, file)) > 0 || slices.ContainsFunc(d.New.MayUse(file), func(user string) bool {
		_, uses := d.New.Uses(user, file)
		return uses
	})
}
