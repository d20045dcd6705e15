package batch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

type boxPatterns struct{ box, item, joined *regexp.Regexp }

var boxes = sync.OnceValue(func() boxPatterns {
	const (
		space  = `[\s\pZ\p{Cf}]`
		bullet = `(?:[-*+•◦–—]|\d+[.)])`
		// A box has no mark, a tick, or one other character. "[]string" and "[x](link)" have none.
		box = `(?:[\[［]` + space + `*(?P<mark>[^\s\pZ\p{Cf}\d\]］]?)\x{FE0F}?` + space + `*[\]］](?:` + space + `|$)|\[` + space + `+\]|[☐☑☒])`
	)
	return boxPatterns{
		// box finds whatever may be meant as an item: a box with no word before it (a colour code is none), or at the start of a table's cell.
		box:  regexp.MustCompile(`^(?:(?:\PL|\x1b\[[\d;]*m)*?|` + space + `*(?:\pL[.)]|\|.*\|)` + space + `*)` + box),
		item: regexp.MustCompile(`^(?P<indent>(?:` + space + `|>)*)(?:` + bullet + space + `+)*` + bullet + `?` + box + `(?P<text>.*)$`),
		// joined finds an open item further on in a line, outside code.
		joined: regexp.MustCompile("^[^`]*" + bullet + space + `+\[` + space + `*\]` + space),
	}
})

// boxOn returns the mark in a line's box, if it has one. "[]" is more often code, so it needs a bullet.
func boxOn(line string) (mark string, found bool) {
	if !strings.ContainsAny(line, "[［☐☑☒") {
		return "", false
	}
	m := boxes().box.FindStringSubmatch(line)
	if m == nil || strings.Contains(m[0], "[]") && !forms().bullet.MatchString(strings.Replace(strings.TrimLeft(line, " \t>"), "[", " ", 1)) {
		return "", false
	}
	if strings.ContainsAny(m[0], "☑☒") {
		return "x", true
	}
	return m[boxes().box.SubexpIndex("mark")], true
}

// plainMark reports whether a mark is none, or a tick.
func plainMark(mark string) bool { return strings.Contains("xX✓✔✅", mark) }

// showsChecklist reports whether a line has a box that cannot be a label, as "[A]" can.
func showsChecklist(line string) bool {
	mark, found := boxOn(line)
	return found && plainMark(mark)
}

// checklist reads Markdown. The parser says what is code or a comment, and where each item ends.
type checklist struct {
	*reader
	// starts holds the offset of each line.
	starts []int
	items  []*item
	// owner holds the item that each line belongs to, and example says that a line is in a fence or a comment.
	owner   []*item
	example []bool
	// quoted has the lines of the open boxes that are passed over as examples.
	quoted []int
}

type item struct {
	line, indent int
	open         bool
	body         []string
}

// checklist adds the unticked items, each with the text under it. Every box outside code blocks and comments is an item or a mistake.
func (r *reader) checklist(allProseIsNoted bool) {
	c := checklist{reader: r, owner: make([]*item, len(r.lines)), example: make([]bool, len(r.lines))}
	offset, open := 0, 0
	for i, line := range r.lines {
		c.starts, offset = append(c.starts, offset), offset+len(line)+1
		if mark, found := boxOn(line); found && mark == "" {
			open++
		}
		if open > MaxTasks {
			r.refuse(i, fmt.Sprintf("the file has more tasks than the limit of %d", MaxTasks))
			return
		}
	}
	blocks := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	c.walk(blocks.Parse(text.NewReader([]byte(strings.Join(r.lines, "\n")+"\n"))), len(r.lines), nil)

	var passed []int
	for i, line := range r.lines {
		isStray := c.owner[i] == nil && !c.example[i] && hasText(line)
		switch it := c.owner[i]; {
		case isStray && (allProseIsNoted || forms().bullet.MatchString(line)):
			passed = append(passed, i)
		case it != nil && i > it.line:
			margin := len(line) - len(strings.TrimLeft(line, " \t>"))
			it.body = append(it.body, line[min(margin, it.indent+2):])
		}
	}
	r.passOver(passed, `no box; start a task with "- [ ]"`)
	r.passOver(c.quoted, "a box in a code block or a comment")
	for _, it := range c.items {
		if it.open {
			r.add(it.line, strings.Join(it.body, "\n"))
		}
	}
}

func (c *checklist) lineAt(offset int) int {
	i, _ := slices.BinarySearch(c.starts, offset+1)
	return i - 1
}

// walk reads the blocks in parent, which ends before the line end. They belong to owner, unless they start items of their own.
func (c *checklist) walk(parent ast.Node, end int, owner *item) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		from, to := c.start(n), end
		if next := n.NextSibling(); next != nil {
			to = c.start(next)
		}
		if n.Kind() == ast.KindList || n.Kind() == ast.KindListItem || n.Kind() == ast.KindBlockquote {
			c.own(from, to, owner)
			c.walk(n, to, owner)
		} else if last := c.leaf(n, from, to, owner); parent.Kind() == ast.KindListItem {
			owner = last // the rest of a list's item goes with its box
		}
	}
}

// start returns a block's first line. A paragraph in a tight list has no position but that of its text.
func (c *checklist) start(n ast.Node) int {
	if n.Kind() == ast.KindTextBlock && n.Lines().Len() > 0 {
		return c.lineAt(n.Lines().At(0).Start)
	}
	return c.lineAt(n.Pos())
}

func (c *checklist) own(from, to int, owner *item) {
	for i := from; i < to; i++ {
		c.owner[i] = owner
	}
}

// leaf reads a block that holds no others, and returns the item that its last line belongs to.
func (c *checklist) leaf(n ast.Node, from, to int, owner *item) *item {
	example, closed := c.isExample(n, from, to)
	for i := from; i < to; i++ {
		mark, found := boxOn(c.lines[i])
		switch c.example[i] = example; {
		case !found:
		case example && closed:
			if mark == "" {
				c.quoted = append(c.quoted, i)
			}
		case example:
			c.refuse(i, fmt.Sprintf("this item is inside the code block or comment that opens on line %d and is never closed", from+1))
		default:
			owner = c.itemAt(i, mark)
		}
		c.owner[i] = owner
	}
	return owner
}

// isExample reports whether a block is fenced code or a comment, and whether that is closed.
func (c *checklist) isExample(n ast.Node, from, to int) (example, closed bool) {
	switch n := n.(type) {
	case *ast.FencedCodeBlock:
		// An opening fence among the code shows that this block's own end was forgotten, and that it ends with the next one's.
		opening := strings.TrimLeft(c.lines[from], " \t>")
		fence := opening[:len(opening)-len(strings.TrimLeft(opening, "`~"))]
		reopens := func(line string) bool {
			info, ok := strings.CutPrefix(line, c.lines[from][:len(c.lines[from])-len(opening)]+fence)
			return ok && fence != "" && strings.Trim(info, "`~ \t") != ""
		}
		after := min(from+1+n.Lines().Len(), to)
		ends := after < to && strings.Trim(c.lines[after], " \t>") != ""
		return true, ends && !slices.ContainsFunc(c.lines[from+1:after], reopens) && !c.endOpensCode(from, after)
	case *ast.HTMLBlock:
		// Likewise a comment that ends with a later one.
		comment, _, ends := strings.Cut(strings.Join(c.lines[from:to], "\n"), "-->")
		return n.HTMLBlockType == ast.HTMLBlockType2, ends && strings.Count(comment, "<!--") == 1
	}
	return false, false
}

// endOpensCode reports whether the bare fence on line end seems to open the code of a later item, rather than close the block on line from.
// That is so if code follows both fences at once.
func (c *checklist) endOpensCode(from, end int) bool {
	codeFollows := func(fence int) bool {
		if fence+1 == len(c.lines) {
			return false
		}
		line := strings.TrimLeft(c.lines[fence+1], " \t>")
		return hasText(line) && !showsChecklist(line) && !forms().bullet.MatchString(line)
	}
	return codeFollows(from) && codeFollows(end)
}

// itemAt starts the item whose box is on line i.
func (c *checklist) itemAt(i int, mark string) *item {
	pattern := boxes().item
	m := pattern.FindStringSubmatch(c.lines[i])
	if m == nil {
		c.refuse(i, `this has a box, but is no item of a list; start a task with "- [ ]"`)
		return &item{line: i}
	}
	if !plainMark(mark) {
		c.refuse(i, fmt.Sprintf(`the box holds %q; write "[ ]" for a task, or "[x]" for one that is done`, mark))
	}
	indent, rest := m[pattern.SubexpIndex("indent")], m[pattern.SubexpIndex("text")]
	if mark != "" && boxes().joined.MatchString(rest) {
		c.refuse(i, "this finished item has an open one on its line; give each a line of its own")
	}
	c.items = append(c.items, &item{line: i, indent: len(indent), open: mark == "", body: []string{rest}})
	return c.items[len(c.items)-1]
}
