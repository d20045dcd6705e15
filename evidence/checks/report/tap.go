package report

import (
	"cmp"
	"strconv"
	"strings"
)

const maxTAPDepth = 32

// TAP reads the Test Anything Protocol, versions 12 to 14, among other output.
type TAP struct {
	Builder
	declared        bool // a version or a plan says that this is TAP
	planned, points int  // of the outermost level
	plans           int
	parents         []string // names of the open subtests, by depth
	last            *Test    // the latest point, which diagnostics may follow
	diagnostics     Notes
	yaml            bool
}

// Line implements [Parser].
func (t *TAP) Line(line string) {
	text := strings.TrimLeft(line, " ")
	depth := min((len(line)-len(text))/4, maxTAPDepth)
	switch {
	case t.yaml && text != line:
		if t.yaml = text != "..."; t.yaml {
			t.diagnostics.Add(text + "\n")
		}
	case text == "---" && t.last != nil:
		t.yaml = true
	case strings.HasPrefix(line, "TAP version "):
		t.declared = true
	case strings.HasPrefix(line, "Bail out!"):
		t.Cut = true
	case strings.HasPrefix(line, "1.."):
		count, _, _ := strings.Cut(line[len("1.."):], " ")
		if n, err := strconv.ParseUint(count, 10, 31); err == nil {
			t.planned += int(n)
			t.plans++
		}
	case strings.HasPrefix(text, "# Subtest: "):
		t.flush()
		t.parents = append(t.parents[:min(depth, len(t.parents))], Shorten(text[len("# Subtest: "):]))
	case strings.HasPrefix(text, "#"):
		if t.last != nil && t.last.Status == Failed {
			t.diagnostics.Add(strings.TrimSpace(text[1:]) + "\n")
		}
	default:
		t.point(text, depth)
	}
}

func (t *TAP) point(text string, depth int) {
	text, failed := strings.CutPrefix(text, "not ")
	rest, ok := strings.CutPrefix(text+" ", "ok ")
	if !ok {
		return
	}
	t.flush()
	name := strings.TrimLeft(rest, "0123456789")
	number := rest[:len(rest)-len(name)]
	for _, word := range []string{"SKIP", "TODO"} { // harnesses accept these without a space
		name = strings.Replace(name, " #"+word, " # "+word, 1)
	}
	name, directive, _ := strings.Cut(name, " # ")
	name = cmp.Or(strings.TrimPrefix(strings.TrimSpace(name), "- "), number, "test")
	status := Passed
	switch directive = strings.ToLower(directive); {
	case strings.HasPrefix(directive, "skip"), strings.HasPrefix(directive, "todo"):
		status = Skipped
	case failed:
		status = Failed
	}
	if depth == 0 {
		t.points++
	}
	if parents := t.parents[:min(depth, len(t.parents))]; len(parents) > 0 {
		name = strings.Join(parents, " > ") + " > " + name
	}
	t.last = &Test{ID: name, Name: name, Status: status}
}

func (t *TAP) flush() {
	if t.last != nil {
		t.last.Message = t.diagnostics.String()
		t.Add(*t.last)
	}
	t.last, t.diagnostics, t.yaml = nil, Notes{}, false
}

// Report implements [Parser].
func (t *TAP) Report() Report {
	t.flush()
	if !t.declared && (t.plans == 0 || t.points == 0) {
		return Report{Format: TAPStream}
	}
	t.Found = true
	t.Cut = t.Cut || t.plans == 0 || t.planned != t.points
	return t.Finish(TAPStream)
}
