package hygiene

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// conflicts finds the markers of a merge that was not finished. Code and prose may quote them.
func (s *search) conflicts(f *delta.File) (facts []Fact) {
	if paths.IsTestData(f.Path) || slices.Contains([]string{".patch", ".diff", ".txtar"}, path.Ext(f.Path)) {
		return nil
	}
	for number, line := range s.AddedLines(f) {
		if marker, _, _ := strings.Cut(line, " "); (marker == "<<<<<<<" || marker == ">>>>>>>") && s.removed()[line] == 0 {
			facts = append(facts, Fact{Conflict, f.Path, number, clip(line)})
		}
	}
	facts = s.unquoted(f, facts)
	return facts[:min(len(facts), 1)]
}

// directives silence a linter, a type checker or a coverage tool. Each is spelled without spaces.
var directives = registry.Gather(func(l *lang.Language) []string { return l.Files.Silencers })

var (
	lintFiles    = registry.Gather(func(l *lang.Language) []string { return l.Files.Linters.Own })
	sharedFiles  = registry.Gather(func(l *lang.Language) []string { return l.Files.Linters.Shared })
	lintSections = registry.Gather(func(l *lang.Language) []string { return l.Files.Linters.Sections })
)

func directiveIn(line string) string {
	if !strings.ContainsAny(line, "#/@") {
		return ""
	}
	squeezed := strings.ReplaceAll(line, " ", "")
	if i := slices.IndexFunc(directives, func(d string) bool { return strings.Contains(squeezed, d) }); i >= 0 {
		return directives[i]
	}
	return ""
}

// silencers finds the directives that a file has more of than before, and linters' settings that rule more out.
func (s *search) silencers(f *delta.File) (facts []Fact) {
	if paths.IsVendored(f.Path) || paths.IsTestData(f.Path) {
		return nil
	}
	if !paths.IsCode(f.Path) || isLintConfig(f.Path) {
		return s.loosened(f)
	}
	had := map[string]int{}
	for _, line := range s.RemovedLines(f) {
		had[directiveIn(line)]++
	}
	for number, line := range s.AddedLines(f) {
		directive := directiveIn(line)
		if had[directive]--; directive != "" && had[directive] < 0 && s.removed()[strings.TrimSpace(line)] == 0 {
			facts = append(facts, Fact{Silenced, f.Path, number, directive})
		}
	}
	facts = s.unquoted(f, facts)
	for i := range facts {
		facts[i].Detail = strings.Trim(facts[i].Detail, "#/*![(")
	}
	return facts
}

func isLintConfig(name string) bool {
	return text.HasAnyPrefix(strings.TrimPrefix(path.Base(name), "."), lintFiles...)
}

// loosened finds added settings that switch a rule off.
func (s *search) loosened(f *delta.File) (facts []Fact) {
	shared := slices.Contains(sharedFiles, path.Base(f.Path))
	if len(f.Added) == 0 || f.Old == "" || !shared && !isLintConfig(f.Path) {
		return nil
	}
	number, section, key := 0, "", ""
	for line := range strings.Lines(strings.ToLower(string(s.New.Read(f.Path)))) {
		number++
		line = strings.TrimSpace(line)
		if name, _, isKey := strings.Cut(strings.Replace(line, "=", ":", 1), ":"); strings.HasPrefix(line, "[") {
			section, key = line, ""
		} else if isKey {
			key = name
		}
		has := text.ContainsOneOf
		isSetting := strings.Trim(line, "[]{},") != "" && !has(line[:1], "#", "/", "[")
		if !isSetting || !delta.Overlaps(f.Added, number, number) || shared && !has(section, lintSections...) {
			continue
		}
		switchesOff := has(line, `"off"`, `'off'`, ": off", `= "allow"`) || has(key, "strict", "noimplicit") && has(line, "false")
		if switchesOff || has(key+section, "ignore", "disable") || strings.HasSuffix(f.Path, "ignore") {
			return []Fact{{Silenced, f.Path, number, clip(line)}}
		}
	}
	return nil
}

// unquoted drops the facts whose text lies in a string, or in a fenced or indented example.
func (s *search) unquoted(f *delta.File, facts []Fact) []Fact {
	if len(facts) == 0 {
		return nil
	}
	src := string(s.New.Read(f.Path))
	quoted := map[int]string{}
	if paths.IsDoc(f.Path) {
		number, fenced := 0, false
		for line := range strings.Lines(src) {
			number++
			if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
				fenced = !fenced
			} else if fenced {
				quoted[number] = line
			}
		}
	}
	// Parsing is spared where no line could be inside a string.
	lines := strings.Split(src, "\n")
	if slices.ContainsFunc(facts, func(fact Fact) bool {
		line := lines[fact.Line-1]
		comment := strings.LastIndex(line, fact.Detail[:1])
		return fact.Kind == Conflict || strings.ContainsAny(line[max(comment, 0):], "\"'`")
	}) {
		for t := range registry.Of(f.Path).Syntax.Simplified(f.Path, src).All() {
			for number := t.Line; t.Op == lang.OpString && number <= t.Last; number++ {
				quoted[number] = t.Value
			}
		}
	}
	return slices.DeleteFunc(facts, func(fact Fact) bool {
		text, ok := quoted[fact.Line]
		return ok && (fact.Kind == Conflict || strings.Contains(strings.ReplaceAll(text, " ", ""), fact.Detail))
	})
}
