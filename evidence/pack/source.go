package pack

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/index"
	"gateloop/internal/text"
)

// span is the lines from first to last, counted from 1.
type span struct{ first, last int }

func (s span) has(line int) bool { return s.first <= line && line <= s.last }

// source is a file that a pack draws on.
type source struct {
	path    string
	lines   []string
	regions []region
	defs    []index.Def
	// shown is what the pack holds of it.
	shown []span
}

type region struct {
	span
	defines bool
}

// source reads a file. One that is not text, or that is there to hold credentials, has no lines.
func (p *packer) source(file int) *source {
	if s, ok := p.sources[file]; ok {
		return s
	}
	s := &source{path: p.path(file)}
	p.sources[file] = s
	if p.Index.Kind(file) != index.Text || holdsCredentials(s.path) {
		return s
	}
	content, err := p.Read(p.ctx, file)
	p.err = cmp.Or(p.err, err)
	// Half of a key would not be known for one, and so not be masked.
	if len(content) == 0 || bytes.Contains(content, []byte("PRIVATE KEY-----\n")) {
		return s
	}
	s.lines = strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	index.Regions(content, func(r index.Region) {
		last := r.Line + bytes.Count(bytes.TrimSuffix(r.Text, []byte("\n")), []byte("\n"))
		s.regions, s.defs = append(s.regions, region{span{r.Line, last}, len(r.Defs) > 0}), append(s.defs, r.Defs...)
	})
	return s
}

func holdsCredentials(p string) bool {
	name := path.Base(p)
	switch path.Ext(name) {
	case ".env", ".pem", ".key", ".tfvars", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd":
		return true
	case ".example", ".sample", ".template":
		return false
	}
	return strings.HasPrefix(name, ".env") || name == "credentials" || name == "credentials.json"
}

func (s *source) isShown(line int) bool {
	return slices.ContainsFunc(s.shown, func(shown span) bool { return shown.has(line) })
}

// around returns the lines to show for one: a short file whole, or else the definition that holds it, less what is shown.
func (s *source) around(line int) span {
	const shortFile, longDefinition = 80, 150
	whole := span{1, len(s.lines)}
	if len(s.lines) > shortFile {
		first := slices.IndexFunc(s.regions, func(r region) bool { return r.has(line) })
		last := first
		fits := func(first, last int) bool { return s.regions[last].last-s.regions[first].first < longDefinition }
		for first > 0 && !s.regions[first].defines && fits(first-1, last) {
			first--
		}
		for last+1 < len(s.regions) && !s.regions[last+1].defines && fits(first, last+1) {
			last++
		}
		whole = span{s.regions[first].first, s.regions[last].last}
	}
	for _, shown := range s.shown {
		if shown.last < line {
			whole.first = max(whole.first, shown.last+1)
		} else {
			whole.last = min(whole.last, shown.first-1)
		}
	}
	return whole
}

// line returns a line as it is shown.
func (s *source) line(n int) string {
	const maxLine = 400
	return text.Clip(s.lines[n-1], maxLine)
}

func (s *source) indent(line int) int {
	return len(s.lines[line-1]) - len(strings.TrimLeft(s.lines[line-1], " \t"))
}

// enclosing returns the names of the definitions that a line lies in, joined by dots.
func (s *source) enclosing(line int) string {
	var names []string
	indent := s.indent(line)
	for n, next := line-1, len(s.defs)-1; n > 0 && indent > 0; n-- {
		code := strings.TrimSpace(s.lines[n-1])
		if code == "" || s.indent(n) >= indent || strings.ContainsAny(code[:1], ")#") {
			continue
		}
		indent = s.indent(n)
		for next >= 0 && s.defs[next].Line > n {
			next--
		}
		if next >= 0 && s.defs[next].Line == n {
			names = append(names, string(s.defs[next].Name))
		}
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}

// signature returns a definition's head, through the line that closes its parentheses, as one line.
func (s *source) signature(def index.Def) string {
	const maxLines, maxLength = 12, 200
	head := s.lines[def.Line-1]
	for n := def.Line; n < min(len(s.lines), def.Line+maxLines) && strings.Count(head, "(") > strings.Count(head, ")"); n++ {
		head += " " + s.lines[n]
	}
	return text.Clip(strings.TrimRight(text.Line(head), " {"), maxLength)
}

// language returns the word that tells a Markdown renderer how to colour the file.
func (s *source) language() string {
	extension := strings.TrimPrefix(path.Ext(s.path), ".")
	if strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return ""
	}
	return extension
}
