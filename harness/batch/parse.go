package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/trace/chain"
	"gateloop/trace/jsonc"
	"gateloop/trace/text"
)

// Limits on a file of tasks.
const (
	MaxSize  = 64 << 20
	MaxTasks = 10_000
)

// Task is one entry of a file.
type Task struct {
	Line int `json:"line"`
	harness.Job
}

// Parse reads a file of tasks: JSON Lines, a Markdown checklist, or one task to a line.
// Each task gets defaults under its own options, and an id that no other has. Every mistake is reported with its line.
func Parse(name string, data []byte, defaults harness.Job) ([]Task, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	lines := strings.Split(string(data), "\n")
	var tasks []Task
	var problems []jsonc.Problem
	switch {
	case slices.Contains([]string{".jsonl", ".ndjson", ".json"}, strings.ToLower(filepath.Ext(name))):
		tasks, problems = jsonLines(name, lines)
	case slices.ContainsFunc(lines, forms().item.MatchString):
		tasks = checklist(lines)
	case slices.ContainsFunc(lines, forms().json.MatchString): // broken JSON is no task to pay an agent for
		tasks, problems = jsonLines(name, lines)
	case slices.ContainsFunc(lines, forms().bullet.MatchString) && slices.ContainsFunc(lines, isProse) && strings.EqualFold(filepath.Ext(name), ".md"):
		line := slices.IndexFunc(lines, isProse) + 1
		return nil, fmt.Errorf("%s:%d: this may be a task or a remark beside the list; start each task with \"- [ ]\"", name, line)
	default:
		tasks = plain(lines)
	}
	if len(tasks) > MaxTasks {
		return nil, fmt.Errorf("%s has more tasks than the limit of %d", name, MaxTasks)
	}
	if problems = append(problems, identify(name, tasks, defaults.Workflow)...); len(problems) > 0 {
		return nil, jsonc.Join(problems)
	}
	for i := range tasks {
		tasks[i].Job = over(defaults, tasks[i].Job)
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("%s has no open task", name)
	}
	return tasks, nil
}

type patterns struct{ item, bullet, json *regexp.Regexp }

var forms = sync.OnceValue(func() patterns {
	return patterns{
		item:   regexp.MustCompile(`^(\s*)(?:(?:(?:[-*+]|\d+[.)])\s*\[([ xX]?)\]|\[([ xX])\])(?:\s+|$)|[-*+]\s+\[ \])(.*)$`),
		bullet: regexp.MustCompile(`^(?:[-*+]|\d+[.)])\s+`),
		json:   regexp.MustCompile(`^\s*(\{\s*(["'“]|\w+\s*:|$)|\[\s*(\{|$))`),
	}
})

// isEntry reports whether a line is neither blank nor a comment. "#12 is broken" is an entry.
func isEntry(line string) bool {
	line = strings.TrimSpace(line)
	heading := strings.TrimLeft(line, "#")
	return line != "" && !strings.HasPrefix(line, "//") && (heading == line || heading != "" && heading[0] >= '0' && heading[0] <= '9')
}

func taskAt(index int, task string) Task {
	return Task{index + 1, harness.Job{Request: harness.Request{Task: strings.TrimSpace(task)}}}
}

// hasText reports whether a line is an entry, and no rule, underline or empty bullet.
func hasText(line string) bool { return isEntry(line) && strings.Trim(line, " \t-=*_") != "" }

func isProse(line string) bool { return hasText(line) && !forms().bullet.MatchString(line) }

func plain(lines []string) (tasks []Task) {
	for i, line := range lines {
		if hasText(line) {
			tasks = append(tasks, taskAt(i, forms().bullet.ReplaceAllString(strings.TrimSpace(line), "")))
		}
	}
	return tasks
}

// checklist returns the unticked items, each with the indented text under it. Code blocks and comments hold no items.
func checklist(lines []string) (tasks []Task) {
	var body []string
	start, depth, closer := -1, 0, ""
	flush := func() {
		if start >= 0 {
			tasks = append(tasks, taskAt(start, strings.Join(body, "\n")))
		}
		start, body = -1, nil
	}
	for i, line := range lines {
		trimmed := strings.TrimSpace(line)
		m := forms().item.FindStringSubmatch(line)
		switch {
		case closer != "":
			if m = nil; strings.Contains(trimmed, closer) {
				closer = ""
			}
		case strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"), strings.HasPrefix(trimmed, "~~~"):
			closer = trimmed[:3]
		case strings.HasPrefix(trimmed, "<!--") && !strings.Contains(trimmed, "-->"):
			closer = "-->"
		}
		switch indent := len(line) - len(strings.TrimLeft(line, " \t")); {
		case m != nil:
			if flush(); strings.TrimSpace(m[2]+m[3]) == "" {
				start, depth, body = i, len(m[1]), []string{m[4]}
			}
		case start >= 0 && (trimmed == "" || indent > depth):
			body = append(body, line[min(indent, depth+2):])
		default:
			flush()
		}
	}
	flush()
	return tasks
}

// line is one line of JSON Lines. A flag that repeats may be given one value, or a list.
type line struct {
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

func jsonLines(name string, lines []string) (tasks []Task, problems []jsonc.Problem) {
	const maxProblems = 50
	for i, source := range lines {
		if !isEntry(source) || len(problems) >= maxProblems {
			continue
		}
		var l line
		var found []jsonc.Problem
		if doc, err := jsonc.Parse(name, []byte(source)); err != nil {
			p, _ := errors.AsType[jsonc.Problem](err)
			p.Message += "; each line must hold one whole object"
			found = append(found, p)
		} else {
			found = doc.Decode(&l)
		}
		job := l.WithExecutors(append(l.Executors, l.Executor...))
		if err := job.CheckScript(); err != nil {
			found = append(found, jsonc.Problem{File: name, Message: err.Error()})
		}
		for _, p := range found {
			p.Line = i + 1
			problems = append(problems, p)
		}
		job.Allow, job.Deny, job.AllowTestChanges = l.Allow, l.Deny, l.AllowTestChanges
		for _, command := range l.Check {
			job.Checks = append(job.Checks, config.Check{Command: command})
		}
		if len(found) == 0 {
			tasks = append(tasks, Task{i + 1, job})
		}
	}
	return tasks, problems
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
			problems = append(problems, jsonc.Problem{File: name, Line: t.Line, Message: fmt.Sprintf(`this repeats line %d; remove one, or give each its own "id"`, earlier)})
		}
		lineOf[key] = t.Line
	}
	return problems
}
