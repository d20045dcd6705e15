package refs

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// A commandLine is shell in some file, from the line of this number on.
type commandLine struct {
	number int
	text   string
}

// commandReader returns the function that finds the command lines in a file of this name, or nil.
func commandReader(file string) func(c *checker, file string) []commandLine {
	name := strings.ToLower(path.Base(file))
	switch ext := path.Ext(name); {
	case scriptsOf(file) != nil:
		return scriptLines
	case isMakefile(file) || isJustfile(file):
		return recipeLines
	case ext == ".sh" || ext == ".bash" || ext == "" && inFolder(file, ".husky"):
		return shellLines
	case strings.HasPrefix(name, "dockerfile"):
		return dockerLines
	case (ext == ".yml" || ext == ".yaml") && !paths.IsLockfile(file):
		return pipelineLines
	case lang.WordSet(".md .mdx .rst").Has(ext) && !text.ContainsOneOf(strings.ToLower(file), "change", "history", "news", "release", "blog", "migrat"):
		return documentLines
	}
	return nil
}

// scriptsOf returns the reader of a manifest's scripts, or nil if the file has none.
func scriptsOf(file string) func(p *lang.Project, dir string) map[string]string {
	for _, l := range registry.All {
		if commands := &l.References.Commands; commands.ScriptFile == path.Base(file) {
			return commands.Scripts
		}
	}
	return nil
}

func isMakefile(file string) bool {
	return slices.Contains([]string{"makefile", "gnumakefile"}, strings.ToLower(path.Base(file))) || path.Ext(file) == ".mk"
}

func isJustfile(file string) bool {
	return strings.EqualFold(strings.TrimPrefix(path.Base(file), "."), "justfile") || path.Ext(file) == ".just"
}

// numbered splits text into lines, joining those that end in a backslash to the next.
func numbered(text string) (lines []commandLine) {
	var joined strings.Builder
	start := 1
	for i, line := range strings.Split(text, "\n") {
		head, continued := strings.CutSuffix(line, `\`)
		if joined.WriteString(head); !continued {
			lines = append(lines, commandLine{start, joined.String()})
			joined.Reset()
			start = i + 2
		}
	}
	return lines
}

func scriptLines(c *checker, file string) (lines []commandLine) {
	scripts, inside := scriptsOf(file)(c.Project, path.Dir(file)), false
	for _, line := range numbered(string(c.Read(file))) {
		inside = inside || strings.Contains(line.text, `"scripts"`)
		for _, part := range strings.Split(line.text, `"`) {
			if script, ok := scripts[part]; ok && inside && text.ContainsOneOf(line.text, `"`+part+`":`, `"`+part+`" :`) {
				lines = append(lines, commandLine{line.number, script})
			}
		}
	}
	return lines
}

func recipeLines(c *checker, file string) (lines []commandLine) {
	for _, line := range numbered(string(c.Read(file))) {
		if strings.HasPrefix(line.text, "\t") || isJustfile(file) && strings.HasPrefix(line.text, " ") {
			recipe := strings.NewReplacer("$(MAKE)", "make", "${MAKE}", "make").Replace(line.text)
			lines = append(lines, commandLine{line.number, strings.TrimLeft(recipe, " \t@-+")})
		}
	}
	return lines
}

func shellLines(c *checker, file string) []commandLine {
	return []commandLine{{1, string(c.Read(file))}}
}

func dockerLines(c *checker, file string) (lines []commandLine) {
	for _, line := range numbered(string(c.Read(file))) {
		if command, ok := strings.CutPrefix(line.text, "RUN "); ok {
			lines = append(lines, commandLine{line.number, command})
		}
	}
	return lines
}

// pipelineExpression matches what a CI service replaces before the shell sees it.
var pipelineExpression = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\{\{.*?\}\}`) })

// pipelineLines reads the keys under which CI services and task runners keep shell commands.
func pipelineLines(c *checker, file string) (lines []commandLine) {
	var walk func(n *yaml.Node, runs bool)
	walk = func(n *yaml.Node, runs bool) {
		if first := n.Line; n.Kind == yaml.ScalarNode && runs {
			if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
				first++
			}
			lines = append(lines, commandLine{first, pipelineExpression().ReplaceAllString(n.Value, "$$VALUE")})
		}
		for i, child := range n.Content {
			if n.Kind != yaml.MappingNode {
				walk(child, runs)
			} else if key := n.Content[i&^1].Value; i%2 == 1 && key != "with" {
				walk(child, slices.Contains([]string{"run", "script", "before_script", "after_script", "commands", "cmds"}, key))
			}
		}
	}
	var document yaml.Node
	if data := c.Read(file); text.ContainsOneOf(string(data), "run:", "script:", "commands:", "cmds:") && yaml.Unmarshal(data, &document) == nil {
		walk(&document, false)
	}
	return lines
}

// documentLines reads shell code blocks, prompts and code spans.
func documentLines(c *checker, file string) (lines []commandLine) {
	fenced, isShell := false, false
	for _, line := range numbered(string(c.Read(file))) {
		trimmed := strings.TrimSpace(line.text)
		command, prompted := strings.CutPrefix(trimmed, "$ ")
		isIndentedCommand := strings.HasPrefix(line.text, "    ") && !strings.Contains(trimmed, "`") && strings.Count(trimmed, " ") < 4
		switch {
		case strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") && path.Ext(file) != ".rst":
			language, _, _ := strings.Cut(strings.TrimLeft(trimmed, "`~ "), " ")
			fenced = !fenced
			isShell = fenced && slices.Contains([]string{"", "sh", "bash", "shell", "zsh", "console", "shell-session"}, language)
		case prompted || isShell || !fenced && isIndentedCommand:
			lines = append(lines, commandLine{line.number, command})
		case !fenced:
			for i, span := range strings.Split(strings.ReplaceAll(trimmed, "``", "`"), "`") {
				if i%2 == 1 && strings.Contains(span, " ") {
					lines = append(lines, commandLine{line.number, span})
				}
			}
		}
	}
	return lines
}
