package rank

import (
	"math"
	"slices"
	"strconv"

	"gateloop/evidence/index"
)

// BM25's constants: how fast repeats stop counting, and how much length counts against a file or a region.
const (
	saturation   = 1.2
	fileLength   = 0.75
	regionLength = 0.5
)

func idf(holders, total int) float64 {
	return math.Log1p((float64(max(total-holders, 0)) + 0.5) / (float64(holders) + 0.5))
}

func bm25(count, length, average, lengthWeight float64) float64 {
	return count / (count + saturation*(1-lengthWeight+lengthWeight*length/average))
}

// holders looks a term up. It returns its postings in the searched files, and those files.
// Both, and what inFile says, are good until the next call.
func (s *search) holders(term index.Term) ([]index.Posting, []int32) {
	for _, file := range s.held {
		s.counts[file] = 0
	}
	all := s.Index.Postings(s.postings[:0], term)
	s.postings, s.held = all[:0], s.held[:0]
	for _, p := range all {
		if s.roles[p.File] == passedOver {
			continue
		}
		if s.counts[p.File] == 0 {
			s.held = append(s.held, p.File)
		}
		s.counts[p.File] += int32(p.Count)
		s.postings = append(s.postings, p)
	}
	return s.postings, s.held
}

// inFile returns how well a file holds the term that was last looked up, from 0 to 1.
func (s *search) inFile(file int32, lengthWeight float64) float64 {
	return bm25(float64(s.counts[file]), float64(s.Index.Words(int(file))), s.fileWords, lengthWeight)
}

// scoreWords scores the task's words against whole files, against each region, and against the names of definitions.
func (s *search) scoreWords() {
	defining := make([]float32, len(s.regions))
	for _, w := range s.words {
		weight := w.weight()
		postings, files := s.holders(w.term)
		rarity := idf(len(files), s.searched)
		s.rarity[w.term] = rarity
		for _, file := range files {
			score := rarity * s.inFile(file, fileLength)
			s.signals[file][Words] += float32(repeats(w.count) * score)
			if w.inTitle {
				s.signals[file][TitleWords] += float32(score)
			}
		}
		regionRarity := idf(len(postings), s.searchedRegions)
		for _, p := range postings {
			s.regions[p.Region] += float32(weight * regionRarity * bm25(float64(p.Count), float64(p.Words), s.regionWords, regionLength))
		}

		postings, files = s.holders(w.term.Defining())
		for _, p := range postings {
			defining[p.Region] += float32(weight * rarity)
		}
		if w.inTitle {
			rarity := idf(len(files), s.searched)
			for _, file := range files {
				s.signals[file][DefinedTitleWords] += float32(rarity * s.inFile(file, regionLength))
			}
		}
	}
	for file := range s.signals {
		signals := &s.signals[file]
		for region, end := s.Index.RegionsOf(file); region < end; region++ {
			signals[BestRegion] = max(signals[BestRegion], s.regions[region])
			signals[DefinedWords] = max(signals[DefinedWords], defining[region])
			s.regions[region] += defining[region] / 3
		}
	}
}

// scoreNames scores the task's identifiers: the files that use them, and above all those that define them.
// A definition counts for more the fewer files share it, and the fewer use the name.
func (s *search) scoreNames() {
	for _, n := range s.names {
		weight := repeats(n.count)
		_, files := s.holders(index.Name(n.text))
		rarity := idf(len(files), s.searched)
		if n.code {
			for _, file := range files {
				s.signals[file][Names] += float32(weight * rarity * s.inFile(file, regionLength))
			}
		} else {
			weight /= 3
		}
		postings, files := s.holders(index.Definition(n.text))
		sources := 0
		for _, file := range files {
			if s.roles[file] == source {
				sources++
			}
		}
		share := weight * rarity / math.Sqrt(float64(max(sources, 1)))
		for _, file := range files {
			if s.roles[file] == prose {
				continue
			}
			s.raise(int(file), Defines, share)
			if n.inTitle {
				s.signals[file][DefinesTitle] += float32(share)
			}
			s.note(int(file), Defines, share, n.text)
		}
		for _, p := range postings {
			s.regions[p.Region] += float32(share)
		}
	}
}

// scorePhrases scores the files whose strings hold runs of the task's words, as the source of an error message does.
func (s *search) scorePhrases() {
	seen := map[index.Term]bool{}
	index.Phrases([]byte(s.text), func(phrase []byte, term index.Term) {
		if seen[term] || len(seen) >= maxPhrases {
			return
		}
		seen[term] = true
		postings, files := s.holders(term)
		rarity := 0.0
		index.Words(phrase, func(_ []byte, word index.Term) { rarity += s.rarity[word] })
		for _, file := range files {
			share := rarity / float64(len(files))
			s.signals[file][Message] += float32(share)
			s.note(int(file), Message, share, strconv.Quote(string(phrase)))
		}
		for _, p := range postings {
			s.regions[p.Region] += float32(rarity / float64(2*len(postings)))
		}
	})
}

// noteWords notes which of the task's rarest words and names the hits hold.
// Noting them for every file as it is scored would cost more than looking them up again.
func (s *search) noteWords(hits []Hit) {
	wanted := make([]bool, len(s.signals))
	for _, h := range hits {
		wanted[h.File] = true
	}
	note := func(term index.Term, signal Signal, weight float64, text string) {
		_, files := s.holders(term)
		for _, file := range files {
			if wanted[file] {
				s.note(int(file), signal, weight*idf(len(files), s.searched)*s.inFile(file, fileLength), text)
			}
		}
	}
	for _, w := range s.words {
		note(w.term, Words, w.weight(), w.text)
	}
	for _, n := range slices.DeleteFunc(slices.Clone(s.names), func(n name) bool { return !n.code }) {
		note(index.Name(n.text), Names, repeats(n.count), n.text)
	}
}
