package checkpoint

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Revert returns tree without what it still has of the change from before to after.
// A file in which later edits overlap the change is taken from before, unless nothing of the change is left in it.
func (s *Store) Revert(ctx context.Context, tree, before, after ID) (ID, error) {
	m, err := s.merge(ctx, after, tree, before)
	if err != nil {
		return "", err
	}
	if len(m.conflicts) == 0 {
		return s.Overlay(ctx, tree, m.edits)
	}
	old, err := s.Files(ctx, before)
	if err != nil {
		return "", err
	}
	left, err := s.remainsIn(ctx, tree, before, after)
	for _, name := range m.conflicts {
		if file, changed := left[name]; !changed || file.some() {
			f := lookup(old, name)
			m.edits = append(m.edits, File{name, f.Blob, f.Mode})
		}
	}
	if err != nil {
		return "", err
	}
	return s.Overlay(ctx, tree, m.edits)
}

// Holds reports whether tree has all of the change from before to after, or most of the lines that it wrote in one of its files.
// Less than that may be chance, and so may the lack of what it removed.
func (s *Store) Holds(ctx context.Context, tree, before, after ID) (bool, error) {
	if with, _, err := s.Merge(ctx, before, tree, after); with == tree || err != nil {
		return err == nil, err
	}
	left, err := s.remainsIn(ctx, tree, before, after)
	return slices.ContainsFunc(slices.Collect(maps.Values(left)), func(file remains) bool { return file.added.most() }), err
}

// share counts the parts of an edit that a later version of the file still has.
type share struct{ kept, all int }

func (s share) most() bool { return 2*s.kept > s.all }

// remains is what a later version of a file has of an edit to it.
type remains struct {
	// added and removed count lines. A removal is kept while the line is missing.
	added, removed share
	// words counts those that were new to the file, which outlast a formatter's line breaks.
	words share
	// unknown is set if the edit shows in no line, as one of indentation or order does.
	unknown bool
}

func (r remains) some() bool {
	additionKept, removalKept := r.added.kept > 0 || r.words.most(), r.added.all == 0 && r.removed.most()
	return r.unknown || additionKept || removalKept
}

// remainsIn returns what tree has of the change from before to after, by each changed file's name in before, or else in after.
func (s *Store) remainsIn(ctx context.Context, tree, before, after ID) (map[string]remains, error) {
	undoing, err := s.Diff(ctx, after, before)
	if err != nil {
		return nil, err
	}
	since, err := s.Diff(ctx, after, tree)
	if err != nil {
		return nil, err
	}
	later := map[string]ID{}
	for _, c := range since {
		later[c.source()] = c.New
	}
	left := map[string]remains{}
	for _, c := range undoing {
		now, edited := later[c.source()]
		if !edited {
			now = c.Old
		}
		noLines := c.Binary || c.OldMode == ModeSubmodule || c.NewMode == ModeSubmodule
		if deleted := edited && now == ""; deleted || noLines {
			left[c.Path] = remains{unknown: !edited}
			continue
		}
		var versions [3][]byte
		for i, id := range []ID{c.New, c.Old, now} {
			if id == "" {
				continue
			}
			if versions[i], err = s.ReadBlob(ctx, id); err != nil {
				return nil, err
			}
		}
		left[c.Path] = remainsOf(string(versions[0]), string(versions[1]), string(versions[2]))
	}
	return left, nil
}

// source returns the file's name before the change.
func (c Change) source() string {
	if c.Status == Renamed {
		return c.OldPath
	}
	return c.Path
}

func remainsOf(before, after, now string) (r remains) {
	oldLines, oldWords := countParts(before)
	newLines, newWords := countParts(after)
	lines, words := countParts(now)
	for line, n := range newLines {
		if old := oldLines[line]; n > old {
			r.added.all, r.added.kept = r.added.all+n-old, r.added.kept+max(min(lines[line], n)-old, 0)
		}
	}
	for line, old := range oldLines {
		if n := newLines[line]; old > n {
			r.removed.all, r.removed.kept = r.removed.all+old-n, r.removed.kept+max(old-max(lines[line], n), 0)
		}
	}
	for word := range newWords {
		if oldWords[word] == 0 {
			r.words.all, r.words.kept = r.words.all+1, r.words.kept+min(words[word], 1)
		}
	}
	r.unknown = r.added.all+r.removed.all == 0
	return r
}

// countParts counts a text's lines, and its words and signs. It leaves out what formatters change, and lines without a word.
func countParts(content string) (lines, words map[string]int) {
	lines, words = map[string]int{}, map[string]int{}
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	isLayout := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`,;\ufeff", r) }
	for line := range strings.Lines(content) {
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !inWord(r) }) {
			words[word]++
		}
		line = strings.Join(strings.FieldsFunc(line, isLayout), "")
		for _, r := range line {
			if !inWord(r) {
				words[string(r)]++
			}
		}
		if strings.ContainsFunc(line, inWord) {
			lines[line]++
		}
	}
	return lines, words
}
