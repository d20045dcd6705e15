package studio

import (
	"cmp"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/gates/cond"
	"gateloop/harness/flow"
	"gateloop/harness/studio/diff"
	"gateloop/harness/studio/draft"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
	"gateloop/workflows"
)

// checkResult is what is wrong with a draft, and the text that saving would write.
type checkResult struct {
	// Condition is the end condition's error, or "".
	Condition string
	Errors    []placedProblem
	Warnings  []jsonc.Problem
	Rows      []diff.Row
}

// placedProblem is an error with the step or the field that it is about.
type placedProblem struct {
	jsonc.Problem
	draft.Place
	// Note is what to say there.
	Note string
}

// formWords rewords what the builder has under another name than the file.
var formWords = strings.NewReplacer(
	"max_loops", "“Most rounds”",
	"list them in preparation_agents, loop_agents or finalization_agents", "add one from the pool",
	`a slot needs exactly one of "agent", "script" and "workflow"`, "a step needs one agent, command or workflow",
)

// slotPath matches how a message names a step, which a note below that step need not.
var slotPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+_agents?(\[\d+\])?(\.|: )`) })

// check judges data, the text of a workflow that would be saved at path.
func (s *Server) check(source *flow.Source, path string, data []byte) (c checkResult, err error) {
	file, err := draft.Read(s.project.relative(path), data)
	if err != nil {
		return c, err
	}
	if condition := strings.TrimSpace(file.Settings["end_state_condition"]); condition != "" {
		if _, err := cond.Compile(condition, workflows.ConditionNames); err != nil {
			c.Condition = err.Error()
		}
	}
	problems := source.CheckUnsaved(path, data)
	for _, p := range s.shown(problems.Errors) {
		placed := placedProblem{p, file.PlaceOf(p.Pointer), p.Error()}
		if p.File == filepath.Base(path) {
			placed.Message = formWords.Replace(p.Message)
			placed.Note = slotPath().ReplaceAllString(placed.Message, "")
		}
		c.Errors = append(c.Errors, placed)
	}
	decoded := string(text.Normalize(data))
	c.Warnings, c.Rows = s.shown(problems.Warnings), diff.Texts(decoded, decoded)
	return c, nil
}

// shown returns problems as a page has them. Those of files outside the project lose their words, which can quote those files.
func (s *Server) shown(problems []jsonc.Problem) []jsonc.Problem {
	for i, p := range problems {
		if !s.shows(p.File) {
			const outside = "it lies outside this project, where the studio does not go; `gateloop workflow validate` names its problem"
			problems[i] = jsonc.Problem{Message: outside, Pointer: p.Pointer}
		}
		problems[i].File = filepath.Base(p.File)
	}
	return slices.Compact(problems)
}

func (s *Server) checkDraft(w http.ResponseWriter, r *http.Request) error {
	e, err := s.readEdit(r)
	if err != nil {
		return err
	}
	c, err := s.check(e.source, s.target(e.source, e.opened, filepath.Base(cmp.Or(e.name, "workflow"))), e.data)
	if err != nil {
		return err
	}
	if e.opened != "" {
		c.Rows = diff.Texts(string(text.Normalize(e.original)), string(text.Normalize(e.data)))
	}
	return fragment(w, http.StatusOK, "checked", c)
}
