package rank

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/index"
	"gateloop/internal/text"
)

// Limits on what is taken from a task. A longer one keeps its start and its end, where a log has its error.
const (
	maxTask    = 64 << 10
	maxTitle   = 300
	maxWords   = 400
	maxNames   = 300
	maxPhrases = 2000
)

// query is a task, taken apart.
type query struct {
	text     string
	titleEnd int
	words    []word
	wordOf   map[index.Term]int // a term's place in words
	names    []name
}

// word is a stemmed word of the task.
type word struct {
	term    index.Term
	text    string
	count   int
	inTitle bool
	// inProse is set when a sentence has it, and not only a listing or a log.
	inProse bool
}

// repeats is the weight of something that the task says count times.
func repeats(count int) float64 { return 1 + math.Log(float64(count)) }

func (w word) weight() float64 {
	switch {
	case w.inTitle:
		return repeats(w.count) + 1
	case w.inProse:
		return repeats(w.count)
	}
	return repeats(w.count) / 2
}

// name is an identifier of the task, as spelled.
type name struct {
	text    string
	count   int
	inTitle bool
	// code is set when it cannot be prose: by its spelling, or because it is called, quoted or follows a dot.
	code bool
}

func parseQuery(task string) *query {
	task = strings.TrimSpace(strings.TrimPrefix(text.Clip(task, maxTask), "\ufeff"))
	q := &query{text: templateComment().ReplaceAllString(strings.ReplaceAll(task, "\r\n", "\n"), "\n")}
	title, _, _ := strings.Cut(q.text, "\n")
	q.titleEnd = min(len(title), maxTitle)

	words, names := map[index.Term]int{}, map[string]int{}
	all := boilerplate().ReplaceAllFunc([]byte(q.text), func(m []byte) []byte { return bytes.Repeat([]byte(" "), len(m)) })
	index.Identifiers(all, func(identifier []byte) {
		start := cap(all) - cap(identifier)
		inTitle := start < q.titleEnd
		index.Words(identifier, func(spelling []byte, term index.Term) {
			lower := string(bytes.ToLower(spelling))
			if stopWords()[lower] {
				return
			}
			if _, ok := words[term]; !ok {
				words[term] = len(q.words)
				q.words = append(q.words, word{term: term, text: lower, inTitle: inTitle})
			}
			q.words[words[term]].count++
		})
		if len(identifier) < 2 || '0' <= identifier[0] && identifier[0] <= '9' {
			return
		}
		i, ok := names[string(identifier)]
		if !ok {
			i, names[string(identifier)] = len(q.names), len(q.names)
			q.names = append(q.names, name{text: string(identifier), inTitle: inTitle})
		}
		q.names[i].count++
		q.names[i].code = q.names[i].code || looksLikeCode(all[:start], identifier, all[start+len(identifier):])
	})
	q.names = slices.DeleteFunc(q.names, func(n name) bool { return !n.code && stopWords()[strings.ToLower(n.text)] })
	q.words = mostUsed(q.words, maxWords, func(w word) (bool, int) { return w.inTitle, w.count })
	q.names = mostUsed(q.names, maxNames, func(n name) (bool, int) { return n.inTitle, n.count })
	q.wordOf = make(map[index.Term]int, len(q.words))
	for i, w := range q.words {
		q.wordOf[w.term] = i
	}
	q.markProse()
	return q
}

// boilerplate matches what is no word of the task: a commit's trailers, a link to a thread, and the scheme and host of any other link.
var boilerplate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[A-Z][A-Za-z-]*-[bB]y: .*|https?://[\w.-]+(?:/[\w./-]*/(?:issues|pull|merge_requests)/\d[\w#-]*)?`)
})

func (q *query) markProse() {
	fenced := false
	for line := range strings.Lines(q.text) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") && strings.Count(line, "```") == 1 {
			fenced = !fenced
		} else if !fenced && !strings.HasPrefix(line, ">>>") && !strings.HasPrefix(line, "  ") && line[0] != '\t' {
			index.Words([]byte(line), func(_ []byte, term index.Term) {
				if w, ok := q.wordOf[term]; ok {
					q.words[w].inProse = true
				}
			})
		}
	}
}

func looksLikeCode(before, identifier, after []byte) bool {
	return !index.IsPlain(identifier[1:]) || identifier[0] == '_' ||
		len(before) > 0 && strings.IndexByte("`.@", before[len(before)-1]) >= 0 ||
		len(after) > 0 && strings.IndexByte("`(", after[0]) >= 0
}

// mostUsed keeps limit items: the title's, then the most repeated.
func mostUsed[T any](items []T, limit int, use func(T) (inTitle bool, count int)) []T {
	if len(items) <= limit {
		return items
	}
	rank := func(item T) int {
		inTitle, count := use(item)
		if inTitle {
			return maxTask
		}
		return count
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(rank(b), rank(a)) })
	return items[:limit]
}

// templateComment matches an HTML comment that starts a line below the title, which holds an issue template's instructions.
var templateComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\n<!--.*?-->`) })

// stopWords are English words that carry no subject, and those that every bug report has.
var stopWords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(`a about above actually after again also although am an and another anyone are aren as at
		be because been before being below both but by can cannot could couldn did didn do does doesn doing don done during
		either else even ever few following for from further get gets getting give given gives got had has have having he her here him his how however
		if im in instead into is isn it its itself just let like ll look looks made make makes many may maybe me might more most much must my
		need needs no nor not now of off on once one only or other our out over own perhaps please probably rather re really
		same see seem seems she should shouldn since so some something still such sure than thank thanks that the their them then there these they
		think this those though through to too try tried trying under until up us use used uses using ve very
		want was wasn way we well were what when where whether which while who why will with without won work works would yet you your
		actual behavior behaviour bug currently describe description example expected fix fixes fixed issue problem reproduce steps wrong
		incorrect incorrectly correct correctly traceback recent last`) {
		set[w] = true
	}
	return set
})
