package rank

import (
	"strings"

	"gateloop/evidence/index"
)

// correctTitle replaces the title's words that the tree does not have with what was likely meant:
// a word one slip of the hand away, or the two words that it joins.
func (s *search) correctTitle() {
	const shortest, longest, limit = 6, 20, 6
	tried := 0
	for _, w := range s.words {
		isOrdinary := shortest <= len(w.text) && len(w.text) <= longest && index.IsPlain([]byte(w.text))
		if !w.inTitle || !isOrdinary || s.knows(w.text) {
			continue
		}
		if tried++; tried > limit {
			return
		}
		index.Words([]byte(s.correct(w.text)), func(text []byte, term index.Term) {
			if i, ok := s.wordOf[term]; ok {
				s.words[i].inTitle = true
			} else if !stopWords()[string(text)] {
				s.wordOf[term], s.words = len(s.words), append(s.words, word{term: term, text: string(text), count: w.count, inTitle: true})
			}
		})
	}
}

// knows reports whether source files have the word.
func (s *search) knows(text string) (known bool) {
	index.Words([]byte(text), func(_ []byte, term index.Term) {
		known = known || s.Index.AnyHolds(term, func(file int32) bool { return s.roles[file] == source })
	})
	return known
}

func (s *search) sourcesWith(text string) (n int) {
	index.Words([]byte(text), func(_ []byte, term index.Term) {
		_, files := s.holders(term)
		for _, file := range files {
			if s.roles[file] == source {
				n++
			}
		}
	})
	return n
}

// correct returns the commonest known word that is one edit from text, or else text cut into two known words, or else "".
func (s *search) correct(text string) (best string) {
	most := 0
	try := func(parts ...string) {
		candidate := strings.Join(parts, "")
		if n := s.sourcesWith(candidate); n > most {
			best, most = candidate, n
		}
	}
	for i := 1; i < len(text); i++ { // people rarely get the first letter wrong
		try(text[:i], text[i+1:])
		if i+1 < len(text) {
			try(text[:i], text[i+1:i+2], text[i:i+1], text[i+2:])
		}
		for letter := 'a'; letter <= 'z'; letter++ {
			try(text[:i], string(letter), text[i:])
			try(text[:i], string(letter), text[i+1:])
		}
	}
	for i := 2; best == "" && i <= len(text)-3; i++ {
		if s.knows(text[:i]) && s.knows(text[i:]) {
			best = text[:i] + " " + text[i:]
		}
	}
	return best
}
