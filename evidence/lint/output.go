package lint

import (
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

const maxWords = 400 // bytes kept of one problem

var (
	// position follows a file's name, or starts a line under it.
	position      = regexp.MustCompile(`^(?:[:(]| line |", line )(\d+)(?:[:,] ?\d+)*\)?`)
	underHeading  = regexp.MustCompile(`^\s*(\d+):\d+:?\s+(.*)`)
	sourceExcerpt = regexp.MustCompile(`^[\s>]*\d*\s*[|│]`)
	// noProblem is a line that names a file only to say how far the tool has got, or to add to the problem before it.
	noProblem = regexp.MustCompile(`(?i)^\W*(?:checking|linting|skipp\w+|ok|passed|at)\b|\b(?:ok|passed|unchanged)\W*$`)
)

// A reader finds the problems in what a tool printed. It knows no tool's format: a problem is a line that names a file of the tree.
type reader struct {
	tree fs.FS
	dir  string
	// files has the tree's file for each spelling that was tried, or "".
	files map[string]string
}

func problemsIn(output string, tree fs.FS, dir string) (problems []Problem) {
	r := reader{tree, dir, map[string]string{}}
	heading, isBare, previous := "", false, ""
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \r\n")
		if m := underHeading.FindStringSubmatch(line); m != nil && heading != "" {
			if isBare {
				problems = problems[:len(problems)-1]
			}
			number, _ := strconv.Atoi(m[1])
			problems, isBare = append(problems, Problem{heading, number, words(m[2])}), false
			continue
		}
		if p, found := r.problem(line); found && (p.Line > 0 && !strings.HasPrefix(p.Text, "at ") || !noProblem.MatchString(line)) {
			if p.Text == "-->" { // the place of the line before
				p.Text = words(previous)
			}
			problems, heading, isBare = append(problems, p), p.File, p.Text == "" && p.Line == 0
		}
		previous = line
	}
	return problems
}

// problem looks for a file's name among a line's first words.
func (r reader) problem(line string) (Problem, bool) {
	if line = strings.TrimSpace(line); sourceExcerpt.MatchString(line) {
		return Problem{}, false
	}
	const mostBefore, mostInName = 4, 4
	for start, skipped := 0, 0; skipped <= mostBefore; skipped++ {
		rest := strings.TrimLeft(line[start:], "\"'`")
		for end, breaks := 1, 0; end <= len(rest) && breaks < mostInName; end++ {
			if end < len(rest) && !strings.ContainsRune(":(, \"'`", rune(rest[end])) {
				continue
			}
			if file := r.file(rest[:end]); file != "" {
				p, after := Problem{File: file}, rest[end:]
				if m := position.FindStringSubmatch(after); m != nil {
					p.Line, _ = strconv.Atoi(m[1])
					after = after[len(m[0]):]
				}
				p.Text = words(line[:start] + " " + strings.TrimLeft(after, ":\"'` "))
				return p, true
			}
			breaks++
		}
		next := strings.IndexAny(line[start:], " \t")
		if next < 0 {
			break
		}
		start += next + 1
	}
	return Problem{}, false
}

// file returns the file that a tool means. It spells that from its own folder, or from one above.
func (r reader) file(name string) string {
	if !strings.ContainsAny(name, "./") {
		return ""
	}
	if _, isTried := r.files[name]; !isTried {
		r.files[name] = ""
		for dir := range lang.Up(r.dir) {
			if info, err := fs.Stat(r.tree, path.Join(dir, name)); err == nil && !info.IsDir() && !path.IsAbs(name) {
				r.files[name] = path.Join(dir, name)
				break
			}
		}
	}
	return r.files[name]
}

// words returns a tool's words without its padding.
func words(s string) string {
	return text.Line(text.Clip(strings.Join(strings.Fields(strings.TrimRight(s, "━ ")), " "), maxWords))
}

// linesIn returns each line as a problem with no place.
func linesIn(output string) (problems []Problem) {
	for line := range strings.Lines(output) {
		if line = words(line); line != "" {
			problems = append(problems, Problem{Text: line})
		}
	}
	return problems
}
