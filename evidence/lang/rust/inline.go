package rust

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// onlyTests returns a block with only the items that are compiled for tests alone, and the modules around them.
func onlyTests(body *lang.Node) *lang.Node {
	kept := *body
	kept.Kids = nil
	var marks []*lang.Node
	for _, item := range body.Kids {
		if item.Op == lang.OpAttribute {
			if !item.Tokens.At(1).Is("!") {
				marks = append(marks, item)
			}
			continue
		}
		if inner := item.Get("body"); slices.ContainsFunc(marks, marksTestCode) {
			kept.Kids = append(append(kept.Kids, marks...), item)
		} else if item.Op == lang.OpClass && inner != nil {
			shell := *item
			shell.Kids = slices.Clone(item.Kids)
			shell.Kids[slices.Index(item.Kids, inner)] = onlyTests(inner)
			kept.Kids = append(kept.Kids, &shell)
		}
		marks = nil
	}
	return &kept
}

func marksTestCode(mark *lang.Node) bool {
	ts := mark.Tokens
	at := slices.IndexFunc(ts, func(t lang.Token) bool { return t.Is("test") })
	needsTest := at > 0 && !ts.Has("any") && !ts.At(at-2).Is("not")
	return isTestMark(ts) || ts.At(2).Is("cfg") && needsTest
}

// inlineTests is the test code of one module or impl block.
type inlineTests struct {
	items []lang.Span
	end   int // where more would go
}

func collectInline(src string, body *lang.Node, key string, into map[string]*inlineTests) {
	for into[key] != nil {
		key += "'"
	}
	here := &inlineTests{end: len(src)}
	if into[key] = here; body.Field == "body" {
		here.end = body.End() - 1
	}
	start := -1
	for _, item := range body.Kids {
		switch {
		case item.Op == lang.OpAttribute:
			if start < 0 {
				start = item.Start
			}
		case start >= 0:
			above := start // comments that document the item go with it
			for {
				line := strings.LastIndexByte(strings.TrimRight(src[:above], " \t\r\n"), '\n') + 1
				if line >= above || !strings.HasPrefix(strings.TrimSpace(src[line:above]), "///") {
					break
				}
				above = line
			}
			here.items, start = append(here.items, lang.Span{Start: above, End: item.End(), Text: src[above:item.End()]}), -1
		default:
			collectInline(src, item.Get("body"), key+item.Before(item.Get("body")).Key(), into)
		}
	}
}

func splice(host, donor *lang.Node) []lang.Span {
	to, from := host.Text, donor.Text
	have, want := map[string]*inlineTests{}, map[string]*inlineTests{}
	collectInline(to, onlyTests(host), "", have)
	collectInline(from, onlyTests(donor), "", want)
	code := func(t *inlineTests) (all string) {
		if t != nil {
			for _, item := range t.items {
				all += "\n" + item.Text + "\n"
			}
		}
		return all
	}
	var spans []lang.Span
	for key, here := range have {
		if code(here) == code(want[key]) {
			continue
		}
		for _, item := range here.items {
			spans = append(spans, lang.Span{Start: item.Start, End: item.End})
		}
		spans = append(spans, lang.Span{Start: here.end, End: here.end, Text: code(want[key])})
	}
	donated := map[string]doc{}
	for _, d := range docsOf(from) {
		donated[d.key] = d
	}
	for _, d := range docsOf(to) {
		if other := donated[d.key]; exampleCode(d.Text) != exampleCode(other.Text) {
			// What has documentation keeps some, or a crate that denies missing_docs would not build.
			stub := strings.TrimSpace(d.Text + "///")[:len("///")] + " Documented.\n"
			spans = append(spans, lang.Span{Start: d.Start, End: d.End, Text: cmp.Or(other.Text, stub)})
		}
	}
	return spans
}

// doc is the documentation, perhaps empty, of an item or file.
type doc struct {
	lang.Span
	name, key string
}

var itemHead = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:pub(?:\([^)]*\))? +)?(?:(?:const|async|unsafe|default) +)*(fn|struct|enum|trait|mod|type|const|static|macro_rules!) +(\w+)`)
})

func docsOf(src string) []doc {
	docs := []doc{{}} // the file's own
	seen := map[string]int{}
	start, end, offset := -1, -1, 0
	for line := range strings.Lines(src) {
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "//!") && len(docs) == 1:
			if docs[0].End == 0 {
				docs[0].Start = offset
			}
			docs[0].End = offset + len(line)
		case strings.HasPrefix(trimmed, "///"):
			if end = offset + len(line); start < 0 {
				start = offset
			}
		case trimmed == "" || text.HasAnyPrefix(trimmed, "#", "//"):
		default:
			if m := itemHead().FindStringSubmatch(trimmed); m != nil {
				if start < 0 {
					start, end = offset, offset
				}
				seen[m[2]]++
				docs = append(docs, doc{lang.Span{Start: start, End: end, Text: src[start:end]}, m[2], fmt.Sprint(m[2], " ", seen[m[2]])})
			}
			start = -1
		}
		offset += len(line)
	}
	docs[0].Text = src[docs[0].Start:docs[0].End]
	return docs
}

// exampleLines turns documentation, line for line, into test functions.
func exampleLines(comment, name string) (lines []string) {
	open, code := false, false
	for line := range strings.Lines(comment) {
		line = strings.TrimSpace(line)
		line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "///"), "//!"))
		info, fence := strings.CutPrefix(line, "```")
		switch {
		case fence && !open:
			open = true
			code = !slices.ContainsFunc(lang.SplitWords(info), func(w string) bool {
				return !text.HasAnyPrefix(w, "rust", "ignore", "no_run", "should_panic", "compile_fail", "edition")
			})
			line = "#[test] fn " + lang.ExamplePrefix + name + "() {"
			if text.ContainsOneOf(info, "ignore", "no_run", "compile_fail") {
				line = "#[ignore] " + line
			} else if strings.Contains(info, "should_panic") {
				line = "#[should_panic] " + line
			}
		case fence:
			open, line = false, "}"
		case line == "#" || strings.HasPrefix(line, "# "):
			line = line[1:]
		}
		if !code || !open && !fence {
			line = ""
		}
		lines = append(lines, line)
	}
	return lines
}

func exampleCode(comment string) string {
	return strings.Join(strings.Fields(strings.Join(exampleLines(comment, ""), " ")), " ")
}

// docTests returns a file of the doc examples of src, each on the lines where it stands.
func docTests(src string) string {
	if !strings.Contains(src, "```") {
		return ""
	}
	var b strings.Builder
	done := 0
	for _, d := range docsOf(src) {
		if d.Start >= done && d.Text != "" {
			b.WriteString(strings.Repeat("\n", strings.Count(src[done:d.Start], "\n")))
			b.WriteString(strings.Join(exampleLines(d.Text, d.name), "\n") + "\n")
			done = d.End
		}
	}
	return b.String()
}
