package studio

import (
	"bytes"
	"html/template"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// prose knows no HTML, links or images, so all three stay the text that they are.
var prose = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(tables{}, 500))), goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewEmphasisParser(), 500)),
		parser.WithParagraphTransformers(util.Prioritized(tables{}, 200)),
	)))
})

// maxMarkdown bounds the text that is parsed. A longer one is shown as it is.
const maxMarkdown = 32 << 10

func markdown(source string) (template.HTML, error) {
	if len(source) > maxMarkdown {
		return template.HTML("<pre>" + template.HTMLEscapeString(clip(source, len(source))) + "</pre>"), nil
	}
	var b bytes.Buffer
	err := prose().Convert([]byte(clip(source, maxMarkdown)), &b)
	return template.HTML(b.String()), err
}

// tables reads and writes pipe tables. Goldmark's own extension compiles large patterns at the start of every command,
// and fills short rows up, so that a few kilobytes of text become millions of cells.
type tables struct{}

// tablePart is a table, a row or a cell.
type tablePart struct {
	ast.BaseBlock
	tag string
}

var tableKind = ast.NewNodeKind("TablePart")

func (*tablePart) Kind() ast.NodeKind              { return tableKind }
func (p *tablePart) Dump(source []byte, level int) { ast.DumpHelper(p, source, level, nil, nil) }

// Transform makes a table of a paragraph's lines, from the one above a row of dashes on.
func (tables) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines, source := paragraph.Lines(), reader.Source()
	for rule := 1; rule < lines.Len(); rule++ {
		segment := lines.At(rule)
		if line := segment.Value(source); !bytes.Contains(line, []byte("|")) || !bytes.Contains(line, []byte("-")) || len(bytes.Trim(line, "|-: \t\n")) > 0 {
			continue
		}
		table := &tablePart{tag: "table"}
		table.AppendChild(table, tableRow(lines.At(rule-1), source, "th"))
		for i := rule + 1; i < lines.Len(); i++ {
			table.AppendChild(table, tableRow(lines.At(i), source, "td"))
		}
		parent := paragraph.Parent()
		parent.InsertAfter(parent, paragraph, table)
		if lines.SetSliced(0, rule-1); lines.Len() == 0 {
			parent.RemoveChild(parent, paragraph)
		}
		return
	}
}

func tableRow(line text.Segment, source []byte, tag string) *tablePart {
	trim := func(s text.Segment) text.Segment {
		s = s.TrimLeftSpace(source)
		return s.TrimRightSpace(source)
	}
	row := &tablePart{tag: "tr"}
	if line = trim(line); line.Len() > 0 && source[line.Start] == '|' {
		line.Start++
	}
	for start, end := line.Start, line.Start; start < line.Stop; end++ {
		if end < line.Stop && (source[end] != '|' || source[end-1] == '\\') {
			continue
		}
		cell := &tablePart{tag: tag}
		cell.Lines().Append(trim(text.NewSegment(start, end)))
		row.AppendChild(row, cell)
		start = end + 1
	}
	return row
}

// RegisterFuncs has each part written as its element.
func (tables) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(tableKind, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		opening := "</"
		if entering {
			opening = "<"
		}
		_, err := w.WriteString(opening + node.(*tablePart).tag + ">")
		return ast.WalkContinue, err
	})
}
