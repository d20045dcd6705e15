package hygiene

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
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
var directives = []string{
	"//nolint", "//lint:ignore", "//lint:file-ignore", "#nosec", "//revive:disable",
	"#noqa", "#ruff:noqa", "#flake8:noqa", "#type:ignore", "#pylint:disable", "#pylint:skip-file", "#pyright:ignore", "#mypy:ignore-errors", "#ty:ignore", "#pragma:nocover",
	"/eslint-disable", "*eslint-disable", "/oxlint-disable", "/biome-ignore", "/tslint:disable", "*tslint:disable", "/deno-lint-ignore", "@ts-ignore", "@ts-nocheck", "@ts-expect-error",
	"*istanbulignore", "*c8ignore", "*v8ignore",
	"#[allow(", "#![allow(", "#[expect(", "#![expect(",
	"@SuppressWarnings", "@SuppressFBWarnings", "//NOSONAR", "//NOPMD", "//CHECKSTYLE:OFF", "//NOLINT", "#shellcheckdisable", "#rubocop:disable",
}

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
	base := strings.TrimPrefix(path.Base(name), ".")
	return slices.ContainsFunc([]string{"golangci.", "eslintrc", "eslint.config.", "eslintignore", "biome.json", "ruff.toml", "flake8", "pylintrc", "mypy.ini", "pyrightconfig.", "tsconfig"},
		func(prefix string) bool { return strings.HasPrefix(base, prefix) })
}

// loosened finds added settings that switch a rule off.
func (s *search) loosened(f *delta.File) (facts []Fact) {
	shared := slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"}, path.Base(f.Path))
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
		if !delta.Overlaps(f.Added, number, number) || strings.Trim(line, "[]{},") == "" || has(line[:1], "#", "/", "[") || shared && !has(section, "lint", "ruff", "flake8", "mypy", "pyright") {
			continue
		}
		if has(key+section, "ignore", "disable") || has(line, `"off"`, `'off'`, ": off", `= "allow"`) || has(key, "strict", "noimplicit") && has(line, "false") || strings.HasSuffix(f.Path, "ignore") {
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
