package batch

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/internal/jsonc"
)

// entry is a task with its options. A flag that repeats may be given one value, or a list.
type entry struct {
	harness.Job
	Executor         many `json:"executor"`
	Check            many `json:"check"`
	Allow            many `json:"allow"`
	Deny             many `json:"deny"`
	AllowTestChanges many `json:"allow_test_changes"`
}

type many []string

func (m *many) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil || string(data) == "null" {
		return json.Unmarshal(data, (*[]string)(m))
	}
	*m = many{one}
	return nil
}

// addEntry adds the task that a JSON object from line i describes.
func (r *reader) addEntry(i int, object []byte) {
	if len(r.problems) >= maxProblems {
		return
	}
	doc, err := jsonc.Parse(r.name, object)
	if err != nil {
		p, _ := errors.AsType[jsonc.Problem](err)
		r.refuse(i, p.Message+"; each line must hold one whole object")
		return
	}
	var e entry
	before := len(r.problems)
	for _, p := range doc.Decode(&e) {
		r.refuse(i, p.Message)
	}
	job := e.WithExecutors(append(e.Executors, e.Executor...))
	if err := job.CheckScript(); err != nil {
		r.refuse(i, err.Error())
	}
	job.Allow, job.Deny, job.AllowTestChanges = e.Allow, e.Deny, e.AllowTestChanges
	for _, command := range e.Check {
		job.Checks = append(job.Checks, config.Check{Command: command})
	}
	if len(r.problems) == before {
		r.tasks = append(r.tasks, Task{i + 1, job})
	}
}

func (r *reader) jsonLines() {
	for i, line := range r.lines {
		if isEntry(line) {
			r.addEntry(i, []byte(line))
		}
	}
}

// table reads CSV whose header names the columns as the keys of JSON Lines. The header's first separator is the file's.
func (r *reader) table() {
	first := slices.IndexFunc(r.lines, func(line string) bool { return isEntry(line) && strings.Trim(line, separators+" ") != "" })
	if first < 0 {
		return
	}
	rows := csv.NewReader(strings.NewReader(strings.Join(r.lines[first:], "\n")))
	if at := strings.IndexAny(r.lines[first], separators); at >= 0 {
		rows.Comma = rune(r.lines[first][at])
	}
	rows.FieldsPerRecord, rows.TrimLeadingSpace = -1, rows.Comma != '\t'
	var keys []string
	for len(r.tasks) <= MaxTasks && len(r.problems) < maxProblems {
		row, err := rows.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			r.refuse(first+bad.StartLine-1, "not valid CSV: "+bad.Err.Error())
		}
		if err != nil {
			return
		}
		line, _ := rows.FieldPos(0)
		if keys != nil {
			r.addRow(first+line-1, keys, row)
			continue
		}
		for _, name := range row {
			keys = append(keys, strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(name))))
		}
		if !slices.Contains(keys, "task") && !slices.Contains(keys, "workflow") {
			r.refuse(first, `a table starts with a header that has the column "task"; its other columns are options, such as "check"`)
			return
		}
	}
}

const separators = ",;\t"

func (r *reader) addRow(i int, keys, row []string) {
	if slices.EqualFunc(keys, row, func(key, cell string) bool { return strings.EqualFold(key, strings.TrimSpace(cell)) }) {
		return // the header again, as where files were joined
	}
	var members []member
	for column, cell := range row {
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
		case column >= len(keys) || keys[column] == "":
			r.refuse(i, "this row has a cell that the header does not name; put a cell that holds the separator in quotes")
			return
		default:
			members = append(members, member{keys[column], []string{cell}})
		}
	}
	if len(members) > 0 {
		r.addEntry(i, objectOf(members))
	}
}

// member is a key with its values, as text.
type member struct {
	key    string
	values []string
}

// objectOf returns members as JSON. CSV has no types, so a value is a number or a truth value only where its key takes one.
func objectOf(members []member) []byte {
	var parts []string
	for _, m := range members {
		key, _ := json.Marshal(m.key) // text always encodes
		value, _ := json.Marshal(m.values)
		if len(m.values) == 1 {
			value, _ = json.Marshal(m.values[0])
			bare := []byte(strings.ToLower(m.values[0]))
			takes := func(value []byte) bool {
				return json.Unmarshal(fmt.Appendf(nil, "{%s:%s}", key, value), new(entry)) == nil
			}
			if !takes(value) && json.Valid(bare) {
				value = bare
			}
		}
		parts = append(parts, fmt.Sprintf("%s:%s", key, value))
	}
	return []byte("{" + strings.Join(parts, ",") + "}")
}

// yamlList reads a list of tasks, which may stand under one key. Each is text, or has the keys of JSON Lines.
func (r *reader) yamlList() {
	// The parser refuses the directive of any version but 1.1.
	documents := yaml.NewDecoder(strings.NewReader(regexp.MustCompile(`(?m)^%YAML .*`).ReplaceAllString(strings.Join(r.lines, "\n"), "")))
	for {
		var doc yaml.Node
		if err := documents.Decode(&doc); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			r.refuse(-1, "not valid YAML: "+strings.TrimPrefix(err.Error(), "yaml: ")) // which names the line
			return
		}
		list := doc.Content[0]
		if list.Kind == yaml.MappingNode && len(list.Content) == 2 {
			list = list.Content[1]
		}
		if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
			r.refuse(doc.Content[0].Line-1, `YAML must hold one list of tasks, alone or under a key such as "tasks"`)
			return
		}
		for _, n := range list.Content[:min(len(list.Content), MaxTasks+1)] {
			r.addNode(n)
		}
	}
}

func (r *reader) addNode(n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		n = &yaml.Node{Line: n.Line, Content: []*yaml.Node{{Value: "task"}, n}}
	}
	var members []member
	for pair := range slices.Chunk(n.Content, 2) {
		m, values := member{key: pair[0].Value}, pair[1:]
		if pair[1].Kind == yaml.SequenceNode && m.key != "task" {
			values = pair[1].Content
		}
		for _, v := range values {
			if v.Kind == yaml.AliasNode {
				v = v.Alias
			}
			if v.Kind != yaml.ScalarNode {
				r.refuse(v.Line-1, fmt.Sprintf("%q must be plain text; put it in quotes", m.key))
				return
			}
			if v.Style == 0 && v.LineComment != "" && isEntry(v.LineComment) {
				r.refuse(v.Line-1, fmt.Sprintf("YAML takes %q for a comment; put the text in quotes", v.LineComment))
			}
			if v.Tag != "!!null" {
				m.values = append(m.values, strings.TrimSpace(v.Value))
			}
		}
		if len(m.values) > 0 {
			members = append(members, m)
		}
	}
	if len(members) > 0 {
		r.addEntry(n.Line-1, objectOf(members))
	}
}
