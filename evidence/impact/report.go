package impact

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gateloop/internal/text"
)

// A report shows this many rows of a table, and this many files in the graph. The JSON has them all.
const maxRows, maxNodes = 40, 30

// Markdown returns the report. Commands run the related tests.
func (f *Facts) Markdown(commands []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Impact\n\nRisk: **%s**\n\n", f.Risk)
	for _, reason := range f.Reasons {
		fmt.Fprintf(&b, "- %s\n", text.Markdown(reason))
	}
	if len(f.ChangedFiles) == 0 {
		return b.String()
	}
	if f.Partial {
		b.WriteString("\nThe search stopped at its limit, so there may be more dependents and tests than these.\n")
	}
	table(&b, "Changed files", f.ChangedFiles, []string{"File"}, func(file string) []string { return []string{file} })
	table(&b, "Changed symbols", f.Symbols, []string{"Symbol", "Kind", "Change", "Place"}, func(s Symbol) []string {
		return []string{s.Name, s.Kind, s.Change, strings.TrimSuffix(fmt.Sprintf("%s:%d", s.File, s.Line), ":0")}
	})
	api := slices.DeleteFunc(slices.Clone(f.Symbols), func(s Symbol) bool { return !s.IsAPI() })
	table(&b, "Public API", api, []string{"Symbol", "Change", "Before", "After"}, func(s Symbol) []string {
		return []string{s.Name, s.Change, s.Before, s.After}
	})
	table(&b, "Direct dependents", f.Direct, []string{"File", "Depends on", "Changed symbols that it uses"}, func(d Dependent) []string {
		return []string{d.Path, d.Via, text.Few(d.Uses)}
	})
	table(&b, "Indirect dependents", f.Indirect, []string{"File", "Through"}, func(d Dependent) []string { return []string{d.Path, d.Via} })
	table(&b, "Migrations", f.Migrations, []string{"File"}, func(file string) []string { return []string{file} })
	table(&b, "Dependencies", f.Dependencies, []string{"Package", "Change", "Before", "After", "Manifest"}, func(d Dependency) []string {
		return []string{d.Name, d.Change, d.Before, d.After, d.Manifest}
	})
	table(&b, "Related tests", f.Tests, []string{"File", "Why"}, func(t Test) []string { return []string{t.Path, t.Reason} })
	if len(f.Tests) == 0 {
		b.WriteString("\n## Related tests (0)\n\nNone was found.\n")
	}
	if len(commands) > 0 {
		b.WriteString("\n" + text.Fence("sh", strings.Join(commands, "\n")))
	}
	b.WriteString("\n## Graph\n\nAn arrow leads from a file to one that depends on it. Changed files have a double border.\n\n")
	b.WriteString(text.Fence("mermaid", f.graph()))
	return b.String()
}

func table[T any](b *strings.Builder, title string, items []T, header []string, cells func(T) []string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(b, "\n## %s (%d)\n\n", title, len(items))
	fmt.Fprintf(b, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, item := range items[:min(len(items), maxRows)] {
		for _, cell := range cells(item) {
			fmt.Fprintf(b, "| %s ", text.Markdown(cell))
		}
		b.WriteString("|\n")
	}
	if more := len(items) - maxRows; more > 0 {
		fmt.Fprintf(b, "\nAnd %d more, which `gateloop impact --json` lists.\n", more)
	}
}

// graph returns a Mermaid flowchart of the changed files and their nearest dependents.
func (f *Facts) graph() string {
	var nodes, edges strings.Builder
	ids := map[string]int{}
	id := func(file string) int {
		if ids[file] == 0 {
			ids[file] = len(ids) + 1
			shape := `  n%d["%s"]` + "\n"
			if slices.Contains(f.ChangedFiles, file) {
				shape = `  n%d[["%s"]]` + "\n"
			}
			fmt.Fprintf(&nodes, shape, ids[file], mermaidText(file))
		}
		return ids[file]
	}
	for _, file := range f.ChangedFiles[:min(len(f.ChangedFiles), maxNodes/3)] {
		id(file)
	}
	for _, d := range slices.Concat(f.Direct, f.Indirect) {
		if len(ids) < maxNodes && (d.Depth == 1 || ids[d.Via] != 0) {
			fmt.Fprintf(&edges, "  n%d --> n%d\n", id(d.Via), id(d.Path))
		}
	}
	return "flowchart LR\n" + nodes.String() + edges.String()
}

// mermaidText spells as an entity every character that Mermaid, or the Markdown and HTML in its labels, could act on.
func mermaidText(s string) string {
	var b strings.Builder
	for _, r := range text.Line(s) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("./- ", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
