package agents

import (
	"errors"
	"strings"

	"gateloop/internal/text"

	"go.yaml.in/yaml/v3"
)

// field is one top-level entry of the frontmatter.
// Each is read as YAML on its own, and as plain text where it is not YAML.
// So "description: Reviews: twice" and "edit: *.md" mean what their authors meant, and spoil no other field.
type field struct {
	key  string
	line int
	// lines holds what follows the colon, and then the lines that belong to it.
	lines []string
}

func frontmatter(content string) (fields []field, body string, err error) {
	opened, indent, number, offset := false, -1, 0, 0
	for line := range strings.Lines(content) {
		number, offset = number+1, offset+len(line)
		trimmed := strings.TrimSpace(line)
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		key, value, hasColon := strings.Cut(trimmed, ":")
		isEntry := hasColon && !text.HasAnyPrefix(trimmed, "#", "-")
		switch {
		case !opened && trimmed == "":
		case !opened && trimmed != "---":
			return nil, "", errors.New("it does not start with frontmatter (---)")
		case !opened:
			opened = true
		case trimmed == "---":
			return fields, strings.TrimSpace(content[offset:]), nil
		case isEntry && (indent < 0 || depth <= indent || fields[len(fields)-1].endsBefore(key)):
			indent = depth
			fields = append(fields, field{key: normalKey(key), line: number, lines: []string{strings.TrimSpace(value)}})
		case len(fields) > 0:
			last := &fields[len(fields)-1]
			last.lines = append(last.lines, strings.TrimRight(line, "\n"))
		}
	}
	if !opened {
		return nil, "", errors.New("it is empty")
	}
	return nil, "", errors.New("its frontmatter is not closed by a line of ---")
}

func normalKey(key string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.Trim(key, " \t\"'")))
}

// endsBefore reports whether an indented line with this key is a field that has slipped, and no part of f.
// YAML allows no mapping under a plain value, and OpenLoop ignores indentation.
func (f field) endsBefore(key string) bool {
	return f.lines[0] != "" && !strings.ContainsAny(f.lines[0][:1], `|>"'[{#&!`) && !strings.Contains(key, " ")
}

// node returns the field's value as YAML, or nil if it is not that.
func (f field) node() *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte("value: "+strings.Join(f.lines, "\n ")), &document) != nil {
		return nil
	}
	return document.Content[0].Content[1]
}

func (f field) text() string {
	switch n := f.node(); {
	case n == nil || n.Kind != yaml.ScalarNode:
		return strings.Join(strings.Fields(strings.Join(f.plainLines(), " ")), " ")
	case n.Tag == "!!null":
		return ""
	default:
		return strings.TrimSpace(n.Value)
	}
}

// plainLines returns the field's lines without comments.
func (f field) plainLines() []string {
	lines := make([]string, len(f.lines))
	for i, line := range f.lines {
		line, _, _ = strings.Cut(" "+line, " #")
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}

// list returns the items of a YAML list, or of text with commas between them.
func (f field) list() (items []string) {
	n := f.node()
	if n != nil && n.Decode(&items) == nil {
		return items
	}
	items = nil
	plain := strings.Join(f.plainLines(), "\n")
	if n != nil && n.Kind == yaml.ScalarNode {
		plain = n.Value
	} else if strings.HasPrefix(plain, "[") {
		plain = strings.TrimSuffix(strings.TrimSpace(plain[1:]), "]")
	}
	braces := 0
	for _, item := range strings.FieldsFunc(plain, func(r rune) bool {
		braces += strings.Count(string(r), "{") - strings.Count(string(r), "}")
		return r == '\n' || r == ',' && braces == 0
	}) {
		if item = strings.Trim(strings.TrimPrefix(item, "- "), " \t\"'"); item != "" {
			items = append(items, item)
		}
	}
	return items
}
