package rank

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/index"
	"gateloop/internal/text"
	"gateloop/trace"
)

const (
	// historyFile is the cache's name. Change it with the format.
	historyFile = "history-01"
	// historyDepth is how many commits are read.
	historyDepth = 2000
	// maxCommitFiles is the size past which a commit is a sweep, and says nothing about its files.
	maxCommitFiles = 30
	// churnSpan is the number of commits over which a change loses most of its weight.
	churnSpan = 100
)

// commit is a past change, newest first in a list.
type commit struct {
	subject string
	files   []int // those that the tree still has
	// share is the part of the credit that each file gets.
	share float64
}

// readHistory returns a record for each of head's latest commits: its id, subject and paths, with a NUL between them.
// The list is cached, so that a new head costs only its new commits.
func readHistory(ctx context.Context, repo *checkpoint.Repo, head checkpoint.ID) ([]string, error) {
	if head == "" {
		return nil, nil
	}
	const separator = "\x00\x00\n"
	path := filepath.Join(repo.CacheDir, historyFile)
	known := map[checkpoint.ID]string{}
	if data, _ := os.ReadFile(path); len(data) > crc32.Size && binary.LittleEndian.Uint32(data) == crc32.ChecksumIEEE(data[crc32.Size:]) {
		records := strings.Split(string(data[crc32.Size:]), separator)
		if records[0] == string(head) {
			return records[1:], nil
		}
		for _, record := range records[1:] {
			id, _, _ := strings.Cut(record, "\x00")
			known[checkpoint.ID(id)] = record
		}
	}
	ids, err := repo.Ancestors(ctx, head, historyDepth)
	if err != nil {
		return nil, err
	}
	commits, err := repo.Commits(ctx, slices.DeleteFunc(slices.Clone(ids), func(id checkpoint.ID) bool { return known[id] != "" }))
	if err != nil {
		return nil, err
	}
	for _, c := range commits {
		fields := []string{string(c.ID), c.Subject[:min(len(c.Subject), maxTitle)] + " "}
		if len(c.Paths) <= maxCommitFiles {
			fields = append(fields, c.Paths...)
		}
		known[c.ID] = strings.Join(fields, "\x00")
	}
	records := []string{string(head)}
	for _, id := range ids {
		if known[id] != "" {
			records = append(records, known[id])
		}
	}
	data := []byte(strings.Join(records, separator))
	_ = trace.WriteFile(path, append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), data...)) // it only saves time
	return records[1:], nil
}

// placeHistory finds the records' files in the tree.
func (r *Ranker) placeHistory(records []string) {
	if n := len(records); 0 < n && n < historyDepth {
		records = records[:n-1] // the first commit brings in whatever there was
	}
	r.commits = make([]commit, len(records))
	for i, record := range records {
		c := &r.commits[i]
		_, record, _ = strings.Cut(record, "\x00")
		c.subject, record, _ = strings.Cut(record, "\x00")
		sources := 0
		for path := range strings.SplitSeq(record, "\x00") {
			if file, ok := r.Index.Find(path); ok && r.roles[file] != passedOver {
				if c.files = append(c.files, file); r.roles[file] == source {
					sources++
				}
			}
		}
		c.share = 1 / float64(max(sources, 1))
	}
}

// scoreHistory scores the files that have changed lately, and those changed by commits that read like the task.
func (s *search) scoreHistory() {
	const subjectWords = 8 // in a usual subject
	holders := make([]int, len(s.words))
	matched := make([][]int, len(s.commits))
	lengths := make([]float64, len(s.commits))
	for i, c := range s.commits {
		index.Words([]byte(c.subject), func(_ []byte, term index.Term) {
			lengths[i]++
			if w, ok := s.wordOf[term]; ok && !slices.Contains(matched[i], w) {
				matched[i] = append(matched[i], w)
				holders[w]++
			}
		})
	}
	type likeness struct {
		sum, best float64
		subject   string
	}
	alike := map[int]likeness{}
	for i, c := range s.commits {
		similarity := 0.0
		for _, w := range matched[i] {
			similarity += s.words[w].weight() * idf(holders[w], len(s.commits)) * bm25(1, lengths[i], subjectWords, regionLength)
		}
		// Cubes let one close commit outweigh many loose ones.
		credit := similarity * similarity * similarity * c.share
		recency := float32(c.share * math.Exp(-float64(i)/churnSpan))
		for _, file := range c.files {
			s.signals[file][Churn] += recency
			if l := alike[file]; credit > l.best {
				alike[file] = likeness{l.sum + credit, credit, c.subject}
			} else if credit > 0 {
				alike[file] = likeness{l.sum + credit, l.best, l.subject}
			}
		}
	}
	for file, l := range alike {
		s.signals[file][SimilarCommits] = float32(math.Cbrt(l.sum) + 2*math.Cbrt(l.best))
		s.note(file, SimilarCommits, 1, strconv.Quote(text.Clip(strings.TrimSpace(l.subject), 72)))
	}
	for file := range s.signals {
		if churn := &s.signals[file][Churn]; *churn > 0 {
			*churn = float32(math.Log1p(3*float64(*churn))) / 5
		}
	}
}

// scoreCoChange scores the files that tend to change with a seed.
func (s *search) scoreCoChange(from seed) {
	together := map[int]float64{}
	changes := 2.0 // two more than were seen, so that one commit makes no rule
	for _, c := range s.commits {
		if !slices.Contains(c.files, from.file) {
			continue
		}
		changes++
		for _, file := range c.files {
			if file != from.file {
				together[file] += 1 / math.Sqrt(float64(len(c.files)-1))
			}
		}
	}
	for file, n := range together {
		s.link(file, CoChange, from, math.Sqrt(n/changes))
	}
}
