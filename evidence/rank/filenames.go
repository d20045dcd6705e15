package rank

import (
	"math"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/index"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// scorePaths scores the task's words against files' names and folders.
func (s *search) scorePaths() {
	type match struct {
		file, word int
		signal     Signal
		share      float64 // of the name's words
	}
	var matches []match
	var inName, inFolder []int
	holders := make([]int, len(s.words))
	// find puts the task's words that text holds in found, and returns how many words text has.
	find := func(text string, found *[]int) (words int) {
		*found = (*found)[:0]
		index.Words([]byte(text), func(_ []byte, term index.Term) {
			words++
			if w, ok := s.wordOf[term]; ok && !slices.Contains(*found, w) {
				*found = append(*found, w)
			}
		})
		return words
	}
	lastFolder := ""
	for file, f := range s.Index.Files() {
		if s.roles[file] == passedOver {
			continue
		}
		folder, stem := splitPath(f.Path)
		if folder != lastFolder {
			lastFolder = folder
			find(folder, &inFolder)
		}
		for _, w := range inFolder {
			holders[w]++
			matches = append(matches, match{file, w, Folder, 1})
		}
		words := find(stem, &inName)
		for _, w := range inName {
			holders[w]++
			matches = append(matches, match{file, w, FileName, 1 / float64(words)})
		}
	}
	for _, m := range matches {
		w := s.words[m.word]
		score := m.share * w.weight() * math.Sqrt(s.rarity[w.term]*idf(holders[m.word], s.searched))
		s.signals[m.file][m.signal] += float32(score)
	}
}

var folderStems = registry.Gather(func(l *lang.Language) []string { return l.Modules.FolderStems })

// splitPath returns a file's folder and its name without the extension.
// A file that stands for its folder takes the folder's name.
func splitPath(p string) (folder, stem string) {
	slash := strings.LastIndexByte(p, '/')
	folder, stem = p[:max(slash, 0)], p[slash+1:]
	if dot := strings.LastIndexByte(stem, '.'); dot > 0 {
		stem = stem[:dot]
	}
	if folder != "" && slices.Contains(folderStems, stem) {
		folder, stem = path.Split(folder)
		folder = strings.TrimSuffix(folder, "/")
	}
	return folder, stem
}
