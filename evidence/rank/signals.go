package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A Signal is one kind of reason to open a file.
type Signal int

// The signals. Those before Churn come from the task; the rest would be the same for any task.
const (
	Words Signal = iota
	TitleWords
	BestRegion
	DefinedWords
	DefinedTitleWords
	Names
	Defines
	DefinesTitle
	Message
	FileName
	Folder
	QuotedPath
	Module
	StackFrame
	SimilarCommits
	TestSubject
	CoChange
	Imported
	Changed
	Churn
	Facade
	Aside
	NotSource
	signalCount
)

// Signals holds the strength of each signal for one file.
type Signals [signalCount]float32

// scale says how a signal's raw value becomes its strength.
type scale uint8

const (
	asIs      scale = iota
	ofBest          // a share of the best source file's
	flattened       // by its logarithm
)

// model lists each signal's name, scale, weight and wording. A score is the sum of strength times weight.
// `bench retrieve -fit` prints the weights that fit its tasks best.
var model = [signalCount]struct {
	name   string
	scale  scale
	weight float32
	reason string
}{
	Words:             {"words", ofBest, 0.7, "speaks of"},
	TitleWords:        {"title words", ofBest, 1.8, "speaks of"},
	BestRegion:        {"best region", ofBest, 2.6, "best match"},
	DefinedWords:      {"defined words", ofBest, 0.6, "its definitions are named like the task"},
	DefinedTitleWords: {"defined title words", ofBest, 0.7, "its definitions are named like the task"},
	Names:             {"names", ofBest, 1.1, "uses"},
	Defines:           {"defines", flattened, 1, "defines"},
	DefinesTitle:      {"defines title", flattened, 1.4, "defines"},
	Message:           {"message", flattened, 1.7, "has the text"},
	FileName:          {"file name", ofBest, 0.4, "its path has the task's words"},
	Folder:            {"folder", ofBest, 1.2, "its path has the task's words"},
	QuotedPath:        {"quoted path", asIs, 2.9, "named in the task"},
	Module:            {"module", asIs, 0.2, "named in the task"},
	StackFrame:        {"stack frame", asIs, 2.2, "in the stack trace"},
	SimilarCommits:    {"similar commits", ofBest, 1.8, "changed by"},
	TestSubject:       {"test subject", asIs, 0.3, "named like"},
	CoChange:          {"co-change", asIs, 0.6, "changes with"},
	Imported:          {"imported", asIs, 2.1, "imported by"},
	Changed:           {"changed", asIs, 3, "already changed"},
	Churn:             {"churn", asIs, 2, "changed often lately"},
	Facade:            {"facade", asIs, -1.2, ""},
	Aside:             {"aside", asIs, -0.9, ""},
	NotSource:         {"not source", asIs, -3.6, ""},
}

func (s Signal) String() string { return model[s].name }

// Weight returns what a unit of the signal adds to a score.
func (s Signal) Weight() float64 { return float64(model[s].weight) }

func (s *Signals) score() (sum float32) {
	for signal, strength := range s {
		sum += strength * model[signal].weight
	}
	return sum
}

// matches reports whether anything ties the file to the task.
func (s *Signals) matches() bool {
	return slices.ContainsFunc(s[:Churn], func(strength float32) bool { return strength > 0 })
}

// maxShare caps what a test or a page of prose gets for matching better than any source file.
const maxShare = 1.2

// rescale turns raw values into strengths, so that weights mean the same for any task and repository.
func (s *search) rescale() {
	var best, bestOfAll Signals
	for file := range s.signals {
		for signal, value := range s.signals[file][:Churn] {
			bestOfAll[signal] = max(bestOfAll[signal], value)
			if s.signals[file][NotSource] == 0 {
				best[signal] = max(best[signal], value)
			}
		}
	}
	for file := range s.signals {
		for signal, value := range s.signals[file][:Churn] {
			switch {
			case value == 0:
			case model[signal].scale == ofBest:
				s.signals[file][signal] = min(value/max(best[signal], bestOfAll[signal]/3), maxShare)
			case model[signal].scale == flattened:
				s.signals[file][signal] = float32(math.Log1p(float64(value))) / 3
			}
		}
	}
}

// clue is a detail of a signal, such as the name that a file defines.
type clue struct {
	signal   Signal
	strength float64
	text     string
}

func (s *search) note(file int, signal Signal, strength float64, text string) {
	s.clues[file] = append(s.clues[file], clue{signal, strength, text})
}

// reason words the signals that add most to a file's score.
func (s *search) reason(file int) string {
	const maxReasons, maxClues, faint = 4, 3, 0.15
	const telling = 3 // a fact that a reader can check goes before a score
	type part struct {
		wording string
		adds    float32
	}
	var parts []part
	for signal, strength := range s.signals[file] {
		m := model[signal]
		if slices.Contains([]Signal{Defines, DefinesTitle, Message, QuotedPath, StackFrame, Changed}, Signal(signal)) {
			strength *= telling
		}
		if i := slices.IndexFunc(parts, func(p part) bool { return p.wording == m.reason }); i >= 0 {
			parts[i].adds += strength * m.weight
		} else if m.reason != "" {
			parts = append(parts, part{m.reason, strength * m.weight})
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.adds, a.adds) })
	clues := s.clues[file]
	slices.SortStableFunc(clues, func(a, b clue) int { return cmp.Compare(b.strength, a.strength) })
	var reasons []string
	for i, p := range parts[:maxReasons] {
		if i > 0 && p.adds < faint {
			break
		}
		var details []string
		for _, c := range clues {
			if model[c.signal].reason == p.wording && len(details) < maxClues && !slices.Contains(details, c.text) {
				details = append(details, c.text)
			}
		}
		reasons = append(reasons, strings.TrimSpace(p.wording+" "+strings.Join(details, ", ")))
	}
	return strings.Join(reasons, "; ")
}
