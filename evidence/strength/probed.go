package strength

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
)

// This file writes the probes into a tree, and talks to them through two files in a folder.

// samples is how many of a probe's calls say which test they are for. After that, any test may reach it.
const samples = 200

// A probing says which probes a file takes. It loses some each time that the tests do not run with them.
type probing int

const (
	allProbes   probing = iota
	onlyEntries         // they show no more than which functions run
	noProbes
)

// prefixOf returns the name that only the file of this index has.
func prefixOf(file int) string { return fmt.Sprintf("gateloop%dp", file) }

// probedTree returns the change with its probes.
func (x *experiment) probedTree(ctx context.Context) (checkpoint.ID, error) {
	probes, edits, total := map[*source][]*probe{}, map[*source][]lang.Span{}, 1
	for _, fn := range x.functions {
		for _, p := range fn.probes {
			if p.number, total = total, total+perProbe; fn.file.probing == allProbes || p == fn.body.mark {
				probes[fn.file] = append(probes[fn.file], p)
			}
		}
		if fn.file.probing == allProbes {
			edits[fn.file] = append(edits[fn.file], fn.signature...)
		}
	}
	var written []checkpoint.File
	for i, f := range x.files {
		if f.probing == noProbes {
			continue
		}
		fill := strings.NewReplacer(
			"PREFIX", prefixOf(i), "FOLDER", strconv.Quote(x.folder), "TOTAL", strconv.Itoa(total), "SAMPLES", strconv.Itoa(samples),
		).Replace
		runtime, beside := f.Probes.Install(f.path, f.root)
		all := slices.Concat(runtime, edits[f], insertions(probes[f]))
		for i := range all {
			all[i].Text = fill(all[i].Text)
		}
		texts := map[string]string{f.path: lang.Replace(f.root.Text, all)}
		for name, text := range beside {
			texts[path.Join(path.Dir(f.path), fill(name))] = fill(text)
		}
		for name, text := range texts {
			blob, err := x.Repo.WriteBlob(ctx, []byte(text))
			if err != nil {
				return "", err
			}
			original, _ := x.Delta.New.File(name)
			written = append(written, checkpoint.File{Path: name, Blob: blob, Mode: original.Mode})
		}
	}
	return x.Repo.Overlay(ctx, x.Tree, written)
}

// insertions returns the texts that go before and after the probes' code, in an order that nests them.
func insertions(probes []*probe) []lang.Span {
	slices.SortStableFunc(probes, func(a, b *probe) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var opening, closing []lang.Span
	for _, p := range probes {
		call := func(offset int) string { return strings.ReplaceAll(p.call, "NUMBER", strconv.Itoa(p.number+offset)) }
		text := strings.NewReplacer("PROBE1", call(1), "PROBE2", call(2), "PROBE3", call(3), "PROBE", call(0), "NUMBER", strconv.Itoa(p.number)).
			Replace(p.template)
		before, after, _ := strings.Cut(text, "CODE")
		opening, closing = append(opening, lang.Insert(p.start, before)), append(closing, lang.Insert(p.end, after))
	}
	slices.Reverse(closing)
	return append(closing, opening...)
}

// switchOn makes these the only numbers that are on, and forgets what ran.
func switchOn(folder string, numbers []int) error {
	list := ","
	for _, n := range numbers {
		list += strconv.Itoa(n) + ","
	}
	for name, content := range map[string]string{"on": list, "hits": ""} {
		name = filepath.Join(folder, name)
		if err := os.RemoveAll(name); err != nil { // the tests may have put anything in its place
			return err
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// hits has, by a probe's number, the distinct lists of names for which it ran.
type hits map[int][][]string

func readHits(folder string) hits {
	return parseHits(runner.ReadWritten(filepath.Join(folder, "hits")))
}

func parseHits(text string) hits {
	all, seen := hits{}, map[string]bool{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if n, err := strconv.Atoi(fields[0]); err == nil && !seen[line] {
			all[n], seen[line] = append(all[n], fields[1:]), true
		}
	}
	return all
}

// A survey is one run of a check with probes, and with no variant on.
type survey struct {
	checks.Run
	hits hits
	// passed has the tests that can notice anything, and named those of them, by index, that go by a name or a file.
	passed []checks.Test
	named  map[string][]int
	// passesApart says, by their key, whether some of the tests pass by themselves.
	passesApart map[string]bool
	// took has, by the same key, the time that they then took. It sets the limit for broken code, which may loop for ever.
	took map[string]time.Duration
}

func keyOf(tests []checks.Test) string {
	var b strings.Builder
	for _, t := range tests {
		b.WriteString(t.ID + "\n")
	}
	return b.String()
}

// failsApart reports whether tests are known to fail by themselves.
func (s *survey) failsApart(tests []checks.Test) bool {
	passes, known := s.passesApart[keyOf(tests)]
	return known && !passes
}

// namesOf returns the names by which probes may say that they ran for t, in the checkout at root.
func namesOf(t checks.Test, root string) []string {
	outermost, _, _ := strings.Cut(t.Name, "/")
	if t.File == "" {
		return []string{outermost}
	}
	return []string{outermost, path.Base(t.File), path.Join(root, t.File)}
}

func newSurvey(run checks.Run, hits hits, root string) *survey {
	s := &survey{Run: run, hits: hits, named: map[string][]int{}, passesApart: map[string]bool{}, took: map[string]time.Duration{}}
	for _, t := range run.Tests {
		if t.Status != checks.Passed {
			continue
		}
		for _, name := range namesOf(t, root) {
			s.named[name] = append(s.named[name], len(s.passed))
		}
		s.passed = append(s.passed, t)
	}
	return s
}

// ranOutsideTests reports whether a probe ran in files of which none is a test's.
func (s *survey) ranOutsideTests() bool {
	for _, calls := range s.hits {
		for _, names := range calls {
			if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return len(s.named[name]) > 0 }) {
				return true
			}
		}
	}
	return false
}

// reaching returns the tests for which any of the numbers ran. That is all of them if a call is of no known test.
func (s *survey) reaching(numbers []int) (tests []checks.Test) {
	reaches := make([]bool, len(s.passed))
	for _, n := range numbers {
		for _, names := range s.hits[n] {
			isKnown := false
			for _, name := range names {
				for _, i := range s.named[name] {
					reaches[i], isKnown = true, true
				}
			}
			if !isKnown {
				return s.passed
			}
		}
	}
	for i, t := range s.passed {
		if reaches[i] {
			tests = append(tests, t)
		}
	}
	return tests
}
