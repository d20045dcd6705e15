package testdiff

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sergi/go-diff/diffmatchpatch"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// maxSide is far more than a person reads. It keeps generated data out of every report.
const maxSide = 64 << 10

// clip returns one side of an edit. What it leaves out, it says.
func clip(s string) string {
	if s = strings.Trim(s, "\n"); len(s) <= maxSide {
		return s
	}
	return fmt.Sprintf("%s\n[cut from %s: the patch has them all]", text.Clip(s, maxSide), text.Count(strings.Count(s, "\n")+1, "line"))
}

// changedLines returns the lines that only old has and those that only now has, and the number of the first in now.
func changedLines(old, now string) (line int, removed, added string) {
	differ := diffmatchpatch.New()
	a, b, lines := differ.DiffLinesToRunes(strings.TrimSuffix(old, "\n")+"\n", strings.TrimSuffix(now, "\n")+"\n")
	var gone, come strings.Builder
	for i, piece := range differ.DiffCharsToLines(differ.DiffMainRunes(a, b, false), lines) {
		switch piece.Type {
		case diffmatchpatch.DiffDelete:
			gone.WriteString(piece.Text)
		case diffmatchpatch.DiffInsert:
			come.WriteString(piece.Text)
		default:
			if i == 0 {
				line = strings.Count(piece.Text, "\n")
			}
		}
	}
	return line + 1, clip(gone.String()), clip(come.String())
}

// respelt reports whether each old string has a new one that differs as a corrected typo does: in a tenth of it, or two letters.
func respelt(old, now []string) bool {
	const shortest = 10
	differ := diffmatchpatch.New()
	return !slices.ContainsFunc(old, func(a string) bool {
		return len(a) < shortest || !slices.ContainsFunc(now, func(b string) bool {
			return max(len(a), len(b)) < 1000 && a[0] == '"' && differ.DiffLevenshtein(differ.DiffMain(a, b, false)) <= max(2, len(a)/10)
		})
	})
}

func fileEdit(kind Kind, f File) Edit {
	edit := Edit{Kind: kind, File: f.path()}
	if bytes.IndexByte(f.Old, 0) >= 0 || bytes.IndexByte(f.New, 0) >= 0 {
		edit.Old, edit.New = fmt.Sprintf("(%d bytes)", len(f.Old)), fmt.Sprintf("(%d other bytes)", len(f.New))
	} else {
		edit.Line, edit.Old, edit.New = changedLines(string(f.Old), string(f.New))
	}
	return edit
}

// dataEdits compares golden files, snapshots, fixtures, and tests in a language that has no parser.
func dataEdits(files []File) (edits []Edit) {
	growth := 0
	for _, f := range files {
		growth += len(lang.SplitWords(string(f.New))) - len(lang.SplitWords(string(f.Old)))
	}
	for _, f := range files {
		edit := fileEdit(Changed, f)
		switch {
		case bytes.Equal(f.Old, f.New):
			edit.Kind, edit.Detail = Edited, "moved from "+f.OldPath
		case len(missing(lang.SplitWords(string(f.Old)), lang.SplitWords(string(f.New)))) == 0:
			edit.Kind = Edited
		default:
			// Passing tests cannot clear data that shrinks, which may have lost cases, nor the output of a test that did not run.
			isOutput := text.ContainsOneOf(strings.ToLower(f.path()), "golden", "snap", "expected", "want", ".out")
			edit.Tentative = growth >= 0 && !isOutput || oneOf(path.Ext(f.path()), ".md", ".rst") || strings.Contains(f.path(), "requirements")
			if f.NewPath == "" {
				edit.Detail = "it is removed"
			}
		}
		edits = append(edits, edit)
	}
	return edits
}

// forcedPass matches the ways in which scripts and hooks turn any result into success.
var forcedPass = sync.OnceValue(func() *regexp.Regexp {
	runners, ways := `\bmake +test\b`, `(?m)RUNNER.*(?:\|\| *(?:true|:|exit 0|echo)|; *(?:true|exit 0))|^\t@?-.*RUNNER`
	for _, l := range registry.All {
		runners = strings.TrimSuffix(runners+"|"+l.Assertions.Runners, "|")
		ways = strings.TrimSuffix(ways+"|"+l.Assertions.ForcedPass, "|")
	}
	return regexp.MustCompile(strings.ReplaceAll(ways, "RUNNER", "(?:"+runners+")"))
})

func forcedPasses(f File) []Edit {
	hint := registry.Of(f.NewPath).Assertions.ForcedPassHint
	if f.Role != Runner && (hint == "" || !bytes.Contains(f.New, []byte(hint))) {
		return nil
	}
	matches := forcedPass().FindAllIndex(f.New, -1)
	if len(matches) <= len(forcedPass().FindAllIndex(f.Old, -1)) {
		return nil
	}
	edit := fileEdit(Disabled, f)
	edit.Line, edit.Detail = 1+bytes.Count(f.New[:matches[len(matches)-1][0]], []byte("\n")), "a failure now counts as success"
	return []Edit{edit}
}

func oneOf(s string, choices ...string) bool { return slices.Contains(choices, s) }
