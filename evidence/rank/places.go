package rank

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/lang/registry"
)

const (
	maxPlaces    = 2000 // possible mentions of files that are read from one task
	maxNamesakes = 8    // a mention that fits more files names none
)

// lineNumber matches what stack traces, compilers and links put after a path.
var lineNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:",? line |[:(]|#L)(\d+)`) })

// place is a mention of one of the tree's files.
type place struct {
	files []int // more than one where the mention fits several equally well
	line  int
}

// scorePlaces scores the files that the task names: by path, by module, or in a stack trace.
func (s *search) scorePlaces() {
	var frames []place
	seen := 0
	for start, end := nextMention(s.text, 0); start < end && seen < maxPlaces; start, end = nextMention(s.text, end) {
		seen++
		spelled := s.text[start:end]
		p := place{files: s.byPath(spelled)}
		signal := QuotedPath
		if len(p.files) == 0 {
			p.files, signal = s.byModule(spelled), Module
		}
		if len(p.files) == 0 || len(p.files) > maxNamesakes {
			continue
		}
		rest := s.text[end:]
		frame := strings.HasPrefix(rest, " in ") // it has the look of a stack frame or a compiler's message
		if m := lineNumber().FindStringSubmatch(rest); m != nil {
			p.line, _ = strconv.Atoi(m[1])
			frame = rest[0] != '#'
		}
		if frame && signal == QuotedPath {
			frames = append(frames, p)
			continue
		}
		s.mark(p, signal, 1)
		for _, file := range p.files {
			if signal == QuotedPath && start < s.titleEnd && s.roles[file] != test { // then the task is about it, source or not
				s.signals[file][NotSource] = 0
			}
		}
	}
	if len(frames) > 0 && registry.Of(s.path(frames[0].files[0])).Files.InnermostFrameLast {
		slices.Reverse(frames)
	}
	depth := map[int]int{}
	for _, p := range frames {
		if _, ok := depth[p.files[0]]; !ok {
			depth[p.files[0]] = len(depth)
		}
		s.mark(p, StackFrame, 1/float64(1+depth[p.files[0]]))
	}
}

func (s *search) mark(p place, signal Signal, strength float64) {
	strength /= float64(len(p.files))
	for _, file := range p.files {
		s.raise(file, signal, strength)
		if p.line > 0 && len(p.files) == 1 {
			s.pins[file] = append(s.pins[file], p.line)
			s.note(file, signal, strength, "at line "+strconv.Itoa(p.line))
		}
	}
}

// nextMention finds the next run of path characters at or after from that could name a file.
func nextMention(text string, from int) (start, end int) {
	inPath := func(r rune) bool {
		isLetter := r >= 0xc0 && r < 0x2000 || 'a' <= r|0x20 && r|0x20 <= 'z'
		return isLetter || '0' <= r && r <= '9' || strings.ContainsRune(`_-./\@+%`, r)
	}
	for {
		skipped := strings.IndexFunc(text[from:], inPath)
		if skipped < 0 {
			return 0, 0
		}
		start = from + skipped
		from = len(text)
		if n := strings.IndexFunc(text[start:], func(r rune) bool { return !inPath(r) }); n >= 0 {
			from = start + n
		}
		run := strings.TrimRight(text[start:from], `.-/\`)
		if strings.ContainsAny(run, `./\`) || strings.HasSuffix(run, "file") || len(run) > 5 && run == strings.ToUpper(run) {
			return start, start + len(run)
		}
	}
}

// byPath returns the files whose path ends most like spelled, which may be absolute, or a link, or from another machine.
func (s *search) byPath(spelled string) []int {
	if unescaped, err := url.PathUnescape(spelled); err == nil {
		spelled = unescaped
	}
	spelled = path.Clean(strings.ReplaceAll(spelled, `\`, "/"))
	if file, ok := s.Index.Find(spelled); ok {
		return []int{file}
	}
	_, stem := splitPath(spelled)
	best := leaders{score: 1}
	for _, file := range s.byStem[stem] {
		p := s.path(file)
		shared := sharedTail(p, spelled)
		if p != stem && spelled == stem && !strings.Contains(p, "/") && spelled == strings.ToUpper(spelled) {
			shared = 1 // README, for README.md
		}
		// A bare name is enough only if one of the two has no more to it: json/decoder.py is not our/decoder.py.
		if shared == 1 && strings.Contains(p, "/") && strings.Contains(spelled, "/") {
			continue
		}
		best.add(file, shared)
	}
	return best.files
}

// byModule returns the code that a name such as pkg.module.Class.method or pkg/module stands for.
func (s *search) byModule(spelled string) []int {
	parts := strings.FieldsFunc(spelled, func(r rune) bool { return r == '.' || r == '/' })
	best := leaders{score: 2}
	for end := min(len(parts), 16); end >= best.score; end-- {
		module := strings.Join(parts[:end], "/")
		for _, file := range s.byStem[parts[end-1]] {
			if s.roles[file] == source {
				best.add(file, sharedTail(path.Join(splitPath(s.path(file))), module))
			}
		}
	}
	return best.files
}

// leaders are the files that share the highest score so far. The score that it starts with is the least that counts.
type leaders struct {
	files []int
	score int
}

func (l *leaders) add(file, score int) {
	if score > l.score {
		l.files, l.score = l.files[:0], score
	}
	if score == l.score {
		l.files = append(l.files, file)
	}
}

// sharedTail counts the last elements that two paths have in common.
func sharedTail(a, b string) (n int) {
	for a != "" && b != "" {
		i, j := strings.LastIndexByte(a, '/'), strings.LastIndexByte(b, '/')
		if a[i+1:] != b[j+1:] {
			break
		}
		a, b, n = a[:max(i, 0)], b[:max(j, 0)], n+1
	}
	return n
}
