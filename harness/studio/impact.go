package studio

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence/impact"
	"gateloop/internal/text"
)

// The measures of the impact graph, in pixels, and the most files in one of its columns.
const (
	nodeWidth, nodeHeight = 230, 32
	columnGap, rowGap     = 70, 12
	headingHeight         = 30
	labelLength           = 28
	maxNodes              = 15
)

// impactView is the facts, with their graph: changed files on the left, and what they reach to the right.
type impactView struct {
	impact.Facts
	Commands      []string
	Width, Height int
	Columns       []column
	// Edges are SVG paths.
	Edges []string
	// Cut is true where a column counts files that it does not name.
	Cut bool

	limit func(n, most int) int
}

type column struct {
	Heading, Class string
	X              int
	Nodes          []node
}

type node struct {
	Label, Hint string
	Y           int
}

// linkedFile is a file, and the words that name the file that it depends on.
type linkedFile struct{ path, why string }

// Impact returns the graph, or nil where the gate has not run.
func (v *runView) Impact() (*impactView, error) {
	e, err := v.evidence()
	if e == nil || err != nil {
		return nil, err
	}
	g := &impactView{Facts: e.Impact, Commands: e.TestCommands, limit: v.limit}
	var changed, tests []linkedFile
	for _, path := range g.ChangedFiles {
		changed = append(changed, linkedFile{path, ""})
	}
	dependents := func(list []impact.Dependent) (files []linkedFile) {
		for _, d := range list {
			files = append(files, linkedFile{d.Path, "depends on " + d.Via})
		}
		return files
	}
	for _, t := range g.Tests {
		if !slices.Contains(g.ChangedFiles, t.Path) {
			tests = append(tests, linkedFile{t.Path, t.Reason})
		}
	}
	placed := g.addColumn("Changed", "changed", changed, nil)
	placed = g.addColumn("Direct dependents", "", dependents(g.Direct), placed)
	placed = g.addColumn("Indirect dependents", "", dependents(g.Indirect), placed)
	g.addColumn("Related tests", "test", tests, placed)
	return g, nil
}

// place is where edges leave a file.
type place struct {
	path string
	x, y int
}

// addColumn draws the files, if there are any, to the right of those in left. It returns the places of both.
func (g *impactView) addColumn(heading, class string, files []linkedFile, left []place) []place {
	if len(files) == 0 {
		return left
	}
	c := column{Heading: fmt.Sprintf("%s (%d)", heading, len(files)), Class: class, X: 1 + len(g.Columns)*(nodeWidth+columnGap)}
	placed := slices.Clone(left)
	shown := g.limit(len(files), maxNodes+1)
	for i, f := range files[:shown] {
		n := node{Label: text.Line(f.path), Hint: text.Line(f.path + " " + f.why), Y: headingHeight + i*(nodeHeight+rowGap)}
		if label := []rune(n.Label); len(label) > labelLength {
			n.Label = "…" + string(label[len(label)-labelLength+1:])
		}
		y := n.Y + nodeHeight/2
		if i == maxNodes && len(files) > shown {
			n.Label, n.Hint, g.Cut = fmt.Sprintf("and %d more", len(files)-maxNodes), "", true
		} else {
			placed = append(placed, place{f.path, c.X + nodeWidth, y})
			if from := slices.IndexFunc(left, func(p place) bool { return g.leadsTo(p.path, f.why) }); from >= 0 {
				p, bend := left[from], c.X-columnGap/2
				g.Edges = append(g.Edges, fmt.Sprintf("M%d %dC%d %d %d %d %d %d", p.x, p.y, bend, p.y, bend, y, c.X, y))
			}
		}
		c.Nodes, g.Height = append(c.Nodes, n), max(g.Height, n.Y+nodeHeight+1)
	}
	g.Columns, g.Width = append(g.Columns, c), c.X+nodeWidth+1
	return placed
}

// leadsTo reports whether a reason names the file at path, or a changed symbol of it.
func (g *impactView) leadsTo(path, why string) bool {
	names := func(name string) bool { return strings.Contains(strings.ReplaceAll(why+" ", ", ", " "), " "+name+" ") }
	return names(path) || strings.HasPrefix(why, "uses ") && slices.ContainsFunc(g.Symbols, func(s impact.Symbol) bool {
		return s.File == path && (names(s.Name) || names(s.Name[strings.LastIndexByte(s.Name, '.')+1:]))
	})
}
