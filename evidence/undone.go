package evidence

import (
	"bytes"
	"context"
	"slices"
	"unicode"

	"gateloop/checkpoint"
)

// Mend is an accepted patch that is made anew, since it does not fit what others have done meanwhile.
type Mend struct {
	// The patch led from Start to Result. Base has the others' work.
	Start  checkpoint.ID `json:"start"`
	Result checkpoint.ID `json:"result"`
	Base   checkpoint.ID `json:"base"`
}

// Undone returns the words of the others' work that tree takes back: those that they added and it drops, and those that they removed and it restores.
// A resolved conflict must touch their lines, but keeps their words. Words that the patch itself was changing do not count.
func (m Mend) Undone(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) (words []string, err error) {
	files := map[string]bool{}
	for _, pair := range [][2]checkpoint.ID{{m.Start, m.Result}, {m.Base, tree}} {
		changes, err := repo.Diff(ctx, pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		for _, p := range PathsOf(slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return c.Binary })) {
			files[p] = true
		}
	}
	var counts [4]map[string]int
	for i, id := range []checkpoint.ID{m.Start, m.Result, m.Base, tree} {
		if counts[i], err = countWords(ctx, repo, id, files); err != nil {
			return nil, err
		}
	}
	start, patched, others, now := counts[0], counts[1], counts[2], counts[3]
	for word := range others {
		if others[word] > start[word] && patched[word] >= start[word] && now[word] <= start[word] {
			words = append(words, word)
		}
	}
	for word := range start {
		if others[word] == 0 && patched[word] <= start[word] && now[word] >= start[word] {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return words, nil
}

func countWords(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID, paths map[string]bool) (map[string]int, error) {
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, f := range files {
		if !paths[f.Path] || !f.Mode.IsRegular() {
			continue
		}
		data, err := repo.ReadBlob(ctx, f.Blob)
		if err != nil {
			return nil, err
		}
		for word := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			counts[string(word)]++
		}
	}
	return counts, nil
}
