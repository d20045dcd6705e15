package batch

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
	"gateloop/trace/chain"
)

// Limits on a file of tasks.
const (
	MaxSize  = 64 << 20
	MaxTasks = 10_000
	// maxNestedSize and maxDepth bound Markdown and YAML.
	maxNestedSize = 8 << 20
	maxDepth      = 100
)

// Task is one entry of a file.
type Task struct {
	Line int `json:"line"`
	harness.Job
}

// File is what a file of tasks holds.
type File struct {
	Tasks []Task
	// PassedOver names lines that are no task, but may have been meant as one.
	PassedOver string
}

// Parse reads a file of tasks: JSON Lines, CSV, YAML, a Markdown checklist, or one task to a line.
// Each task gets defaults under its own options, and an id that no other has. Every mistake is reported with its line.
func Parse(name string, data []byte, defaults harness.Job) (File, error) {
	if len(data) > MaxSize {
		return File{}, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	data, err := text.Decode(data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	r := reader{name: name, lines: strings.Split(string(data), "\n")}
	r.read()
	if len(r.tasks) > MaxTasks {
		return File{}, fmt.Errorf("%s has more tasks than the limit of %d", name, MaxTasks)
	}
	if problems := append(r.problems, identify(name, r.tasks, defaults.Workflow)...); len(problems) > 0 {
		return File{}, jsonc.Join(problems)
	}
	for i := range r.tasks {
		r.tasks[i].Job = over(defaults, r.tasks[i].Job)
	}
	if len(r.tasks) == 0 {
		return File{}, fmt.Errorf("%s has no open task", name)
	}
	file := File{Tasks: r.tasks}
	if r.passedOver != nil {
		file.PassedOver = name + ": passed over " + strings.Join(r.passedOver, "; and ")
	}
	return file, nil
}

// reader gathers the tasks and the mistakes of a file. Its methods count lines from 0.
type reader struct {
	name       string
	lines      []string
	tasks      []Task
	problems   []jsonc.Problem
	passedOver []string
}

func (r *reader) add(i int, task string) {
	r.tasks = append(r.tasks, Task{i + 1, harness.Job{Request: harness.Request{Task: strings.TrimSpace(task)}}})
}

const maxProblems = 50

func (r *reader) refuse(i int, message string) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, jsonc.Problem{File: r.name, Line: i + 1, Message: message})
	}
}

func (r *reader) passOver(lines []int, why string) {
	var numbers []string
	for _, i := range lines {
		numbers = append(numbers, strconv.Itoa(i+1))
	}
	if len(lines) > 0 {
		r.passedOver = append(r.passedOver, fmt.Sprintf("%s (%s): %s", text.Count(len(lines), "line"), text.Few(numbers), why))
	}
}

// read picks the form by the file's extension, or else by what it holds.
func (r *reader) read() {
	extension, first := strings.ToLower(filepath.Ext(r.name)), ""
	if i := slices.IndexFunc(r.lines, hasText); i >= 0 {
		first = r.lines[i]
	}
	named := func(extensions ...string) bool { return slices.Contains(extensions, extension) }
	markdown := named(".md", ".markdown")
	switch {
	case named(".jsonl", ".ndjson", ".json"):
		r.jsonLines()
	case named(".csv", ".tsv"):
		r.table()
	case named(".yaml", ".yml"):
		r.nested(r.yamlList)
	case slices.ContainsFunc(r.lines, showsChecklist):
		r.nested(func() { r.checklist(!markdown) })
	case slices.ContainsFunc(r.lines, forms().json.MatchString): // broken JSON is no task to pay an agent for
		r.jsonLines()
	case forms().header.MatchString(first) || !markdown && r.hasColumns(first):
		r.table()
	case !markdown && (forms().yaml.MatchString(first) || r.hasKeysAndList(first)):
		r.nested(r.yamlList)
	default:
		r.plain(markdown)
	}
}

// hasColumns reports whether first and all other lines have the same number of cells. Prose would have a space after its comma.
func (r *reader) hasColumns(first string) bool {
	at := strings.IndexAny(first, separators)
	if at <= 0 || at+1 == len(first) || first[at+1] == ' ' || forms().bullet.MatchString(first) {
		return false
	}
	rows := csv.NewReader(strings.NewReader(strings.Join(r.lines[slices.Index(r.lines, first):], "\n")))
	rows.Comma = rune(first[at])
	for n := 0; ; n++ {
		if _, err := rows.Read(); err != nil {
			return errors.Is(err, io.EOF) && n > 1
		}
	}
}

// hasKeysAndList reports whether the file starts with a key of YAML, and has one that holds a list. Front matter does not count.
func (r *reader) hasKeysAndList(first string) bool {
	probe := reader{lines: r.lines}
	return forms().key.MatchString(first) && slices.ContainsFunc(r.lines[probe.frontMatter():], forms().listKey.MatchString)
}

// nested calls read, which builds a tree of the whole file, unless the file is too large or too deep for that.
func (r *reader) nested(read func()) {
	size := 0
	for i, line := range r.lines {
		if size += len(line) + 1; size > maxNestedSize {
			r.refuse(i, fmt.Sprintf("the file passes the limit of %d MiB for Markdown and YAML; use JSON Lines", maxNestedSize>>20))
			return
		}
		margin := line[:len(line)-len(strings.TrimLeft(line, " \t>-*+.)0123456789"))]
		if strings.Count(margin, ">")+len(strings.Fields(margin)) > maxDepth {
			r.refuse(i, fmt.Sprintf("this line passes the limit of %d levels of nesting", maxDepth))
			return
		}
	}
	read()
}

type patterns struct{ bullet, json, header, yaml, key, listKey *regexp.Regexp }

var forms = sync.OnceValue(func() patterns {
	const column = ` *"?[\pL_][\pL\d_-]*"? *`
	const loneColumn = ` *"?(tasks|title|name|summary|description|prompt)"? *`
	return patterns{
		bullet:  regexp.MustCompile(`^(?:[-*+]|\d+[.)])\s+`),
		json:    regexp.MustCompile(`^\s*(\{\s*(["'“]|\w+\s*:|$)|\[\s*(\{|$))`),
		key:     regexp.MustCompile(`^[\w-]+:\s`),
		listKey: regexp.MustCompile(`^[\w-]+:\s*(\[.*\]\s*)?$`),
		// header is a row of single words, the usual name of a lone column, or a row with the column "task".
		header: regexp.MustCompile(`(?i)^(` + column + `([,;\t]` + column + `)+$|` + loneColumn + `$|([^,;\t]*[,;\t])* *"?task"? *([,;\t]|$))`),
		yaml:   regexp.MustCompile(`^(%YAML |\w+:\s*(#.*)?$|\s*- +(task|id|workflow):)`),
	}
})

// isEntry reports whether a line is neither blank nor a comment. "#12 is broken" is an entry.
func isEntry(line string) bool {
	line = strings.TrimSpace(line)
	heading := strings.TrimLeft(line, "#")
	isNumber := heading != "" && heading[0] >= '0' && heading[0] <= '9'
	return line != "" && !strings.HasPrefix(line, "//") && (heading == line || isNumber)
}

// hasText reports whether a line is an entry, and no rule, underline or empty bullet.
func hasText(line string) bool { return isEntry(line) && strings.Trim(line, " \t-=*_") != "" }

// plain adds a task for each line. Beside a list, a heading is a mistake, and in Markdown so is any other text.
func (r *reader) plain(markdown bool) {
	listed, start := slices.ContainsFunc(r.lines, forms().bullet.MatchString), r.frontMatter()
	var tagged []int
	for i := start; i < len(r.lines) && len(r.tasks) <= MaxTasks; i++ {
		switch line := strings.TrimSpace(r.lines[i]); {
		case !isEntry(line) && len(line) > 1 && line[0] == '#' && !strings.ContainsAny(line[1:2], "#! \t"):
			tagged = append(tagged, i)
		case !hasText(line):
		case listed && !forms().bullet.MatchString(r.lines[i]) && (markdown || strings.HasSuffix(line, ":")):
			r.refuse(i, `this may be a task or a remark beside the list; start each task with "- [ ]"`)
			return
		default:
			r.add(i, forms().bullet.ReplaceAllString(line, ""))
		}
	}
	r.passOver(tagged, `a line that starts with "#" is a comment`)
}

// frontMatter passes over the YAML between two rules at the top of the file, if there is any, and returns the line after it.
func (r *reader) frontMatter() int {
	isRule := func(line string) bool { return strings.TrimSpace(line) == "---" }
	end := 1 + slices.IndexFunc(r.lines[1:], isRule)
	if !isRule(r.lines[0]) || end < 2 || yaml.Unmarshal([]byte(strings.Join(r.lines[1:end], "\n")), new(map[string]yaml.Node)) != nil {
		return 0
	}
	r.passedOver = append(r.passedOver, fmt.Sprintf("lines 1 to %d, as front matter", end+1))
	return end + 1
}

// over lays a task's own options over the defaults.
func over(defaults, own harness.Job) harness.Job {
	job := own
	job.Repo, job.Options = defaults.Repo, config.Config{Options: defaults.Options}.With(own.Options).Options
	job.Type, job.Base, job.Transcript = cmp.Or(own.Type, defaults.Type), cmp.Or(own.Base, defaults.Base), cmp.Or(own.Transcript, defaults.Transcript)
	job.Apply, job.Attempts, job.Workflow = own.Apply || defaults.Apply, cmp.Or(own.Attempts, defaults.Attempts), cmp.Or(own.Workflow, defaults.Workflow)
	if own.Executor == "" && own.ExecutorCommand == "" && own.MockScript == "" && own.Executors == nil {
		job.Executors = defaults.Executors
	} else if own.Executors != nil {
		job.ExecutorCommand = own.ExecutorCommand
	} else if own.MockScript != "" && own.ExecutorCommand == "" && own.Executor == "" {
		job.Executor, job.ExecutorCommand = "mock", ""
	}
	return job
}

// identify gives each task an id. Tasks whose slugs are alike get a hash of their entry too, so that no id depends on the order of the file or on the flags.
func identify(name string, tasks []Task, workflow string) (problems []jsonc.Problem) {
	slugs, uses := make([]string, len(tasks)), map[string]int{}
	for i, t := range tasks {
		slugs[i] = cmp.Or(t.ID, harness.TaskID(cmp.Or(t.Task, t.Workflow, workflow)))
		uses[slugs[i]]++
	}
	lineOf := map[string]int{}
	for i := range tasks {
		t := &tasks[i]
		if t.ID == "" && uses[slugs[i]] > 1 {
			entry, _ := json.Marshal(t.Job) // it was read from JSON
			slugs[i] += "-" + chain.Digest(entry)[:6]
		}
		t.ID = slugs[i]
		key := strings.ToLower(t.ID) // one folder, on macOS
		if earlier, taken := lineOf[key]; taken {
			message := fmt.Sprintf(`this repeats line %d; remove one, or give each its own "id"`, earlier)
			problems = append(problems, jsonc.Problem{File: name, Line: t.Line, Message: message})
		}
		lineOf[key] = t.Line
	}
	return problems
}
