package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/agents"
	"gateloop/executor"
	"gateloop/gates/cond"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
)

// resolver turns definitions into a Workflow, and goes on past every problem.
type resolver struct {
	Loader
	problems agents.Problems
	// open lists the files being read, outermost first.
	open  []string
	slots int
	// unsaved stands in for the text of the first file.
	unsaved []byte
}

// source is one file being resolved.
type source struct {
	*resolver
	doc  *jsonc.Document
	file string
}

func (s source) fail(pointer, format string, args ...any) {
	s.problems.Errors = append(s.problems.Errors, s.doc.Problem(pointer, format, args...))
}

func (r *resolver) workflow(file string) *Workflow {
	doc, err := r.read(file)
	if err == nil && isForeign(doc) {
		err = foreignProblem(file)
	}
	if err != nil {
		problem, ok := errors.AsType[jsonc.Problem](err)
		if !ok {
			problem = jsonc.Problem{File: file, Message: err.Error()}
		}
		r.problems.Errors = append(r.problems.Errors, problem)
		return &Workflow{}
	}
	r.open = append(r.open, file)
	defer func() { r.open = r.open[:len(r.open)-1] }()

	var d Definition
	before := len(r.problems.Errors)
	for _, problem := range doc.Decode(&d) {
		// OpenLoop ignores unknown keys, so its users' files may have some. One that looks like a slip would change the run.
		if problem.Unknown && !strings.Contains(problem.Message, "did you mean") {
			r.problems.Warnings = append(r.problems.Warnings, problem)
		} else {
			r.problems.Errors = append(r.problems.Errors, problem)
		}
	}
	s := source{r, doc, file}
	w := &Workflow{
		Name: cmp.Or(strings.TrimSpace(d.Name), stem(file)), Description: d.Description, File: file,
		Preparation:     s.phase("preparation_agent", d.PreparationAgents, d.PreparationAgent),
		Loop:            s.phase("loop_agent", d.LoopAgents, nil),
		Finalization:    s.phase("finalization_agent", d.FinalizationAgents, d.FinalizationAgent),
		Condition:       cmp.Or(strings.TrimSpace(d.EndStateCondition), "is_complete == True"),
		MaxLoops:        int(*cmp.Or(d.MaxLoops, new(Count(cmp.Or(r.MaxLoops, defaultMaxLoops))))),
		FinalizeOnAbort: d.FinalizeOnAbort,
		Ungated:         d.Gate != nil && !*d.Gate,
		NeedsTask:       d.NeedsTask,
		NeedsChange:     d.NeedsChange,
		Type:            strings.ToLower(strings.TrimSpace(d.Type)),
		Workdir:         strings.TrimSpace(d.Workdir),
		LogDir:          strings.TrimSpace(d.LogDir),
		Settings:        s.settings("", d.Executor, d.Model, d.Timeout),
	}
	w.Settings.InitScript, w.Settings.OpenCode = strings.TrimSpace(d.InitScript), d.OpenCodeDefaults
	steps := slices.Concat(w.Preparation, w.Loop, w.Finalization)
	for _, step := range steps {
		w.NeedsTask = w.NeedsTask || step.Workflow != nil && step.Workflow.NeedsTask
	}
	if len(steps) == 0 && len(r.problems.Errors) == before {
		s.fail("", "the workflow has no steps; list them in preparation_agents, loop_agents or finalization_agents")
	}
	s.check(w)
	return w
}

func (s source) check(w *Workflow) {
	if _, err := cond.Compile(w.Condition, ConditionNames); err != nil {
		s.fail("/end_state_condition", "end_state_condition: %v", err)
	}
	if w.MaxLoops < 1 {
		s.fail("/max_loops", "max_loops must be at least 1")
	}
	if !slices.Contains([]string{"", "auto", "bugfix", "feature", "refactor"}, w.Type) {
		s.fail("/type", "type must be auto, bugfix, feature or refactor, not %q", w.Type)
	}
	if len(s.open) == 1 {
		return
	}
	for _, key := range [][2]string{{"workdir", w.Workdir}, {"log_dir", w.LogDir}} {
		if key[1] != "" {
			s.problems.Warnings = append(s.problems.Warnings, s.doc.Problem("/"+key[0], "a sub-workflow's %s is not used; the outermost workflow's is", key[0]))
		}
	}
}

func (s source) settings(pointer, name, model string, timeout *Count) Settings {
	name, err := executorName(name)
	if err != nil {
		s.fail(pointer+"/executor", "%v", err)
	}
	return Settings{Executor: name, Model: strings.TrimSpace(model), Timeout: (*int)(timeout)}
}

func executorName(name string) (string, error) {
	if name = strings.ToLower(strings.TrimSpace(name)); name == "" || slices.Contains(executor.Names(), name) {
		return name, nil
	}
	return "", fmt.Errorf("there is no executor %q; %s", name, suggestion(name, executor.Names()))
}

// phase resolves the slots under key and its plural, of which a file may have one.
func (s source) phase(key string, slots, singular Slots) (steps []Step) {
	blank := func(slot Slot) bool { return slot.bare && strings.TrimSpace(slot.Agent) == "" }
	given := func(slots Slots) bool {
		return slices.ContainsFunc(slots, func(slot Slot) bool { return !blank(slot) })
	}
	pointer := "/" + key + "s"
	if given(singular) && given(slots) {
		s.fail("/"+key, "%s and %ss mean the same; keep one", key, key)
	} else if given(singular) {
		pointer, slots = "/"+key, singular
	}
	for i, slot := range slots {
		at := fmt.Sprintf("%s/%d", pointer, i)
		if s.doc.Problem(at, "").Line == 0 { // a slot alone, in no list
			at = pointer
		}
		if s.slots++; s.slots > maxSlots {
			if s.slots == maxSlots+1 {
				s.fail(at, "with its sub-workflows, the workflow has more than the limit of %d slots", maxSlots)
			}
			break
		}
		if !blank(slot) {
			before := len(s.problems.Errors)
			steps = append(steps, s.step(at, slot))
			s.blame(at, s.problems.Errors[before:])
		}
	}
	return steps
}

// blame lays the problems of other files, such as an agent's, at the slot that led to them. The outermost workflow's is last, and stays.
func (s source) blame(at string, problems []jsonc.Problem) {
	for i, p := range problems {
		if p.File != s.file {
			problems[i].Pointer = at
		}
	}
}

func (s source) step(at string, slot Slot) Step {
	var step Step
	own := s.settings(at, slot.Executor, slot.Model, slot.Timeout)
	agent, workflow := strings.TrimSpace(slot.Agent), strings.TrimSpace(slot.Workflow)
	switch isScript := len(slot.Script) > 0 && slot.Script[0] != ""; {
	case agent != "" && workflow == "" && !isScript:
		step = s.agent(at, agent)
	case isScript && agent == "" && workflow == "":
		step = Step{Name: scriptName(slot.Script), Script: slot.Script, Dir: filepath.Dir(s.file), CanComplete: true}
		if own.Executor != "" || own.Model != "" {
			s.fail(at, "a script has no executor or model")
		}
	case workflow != "" && agent == "" && !isScript:
		step = s.subWorkflow(at, workflow)
		step.Workflow.Settings = step.Workflow.Settings.With(own)
	case !s.hasError(at + "/script"): // which says why it has none
		s.fail(at, `a slot needs exactly one of "agent", "script" and "workflow"`)
	}
	step.Name = cmp.Or(text.Line(slot.Name), step.Name)
	step.CanComplete = *cmp.Or(slot.CanComplete, &step.CanComplete)
	step.Settings = step.Settings.With(own)
	if step.Agent != nil {
		step.Agent.CanComplete = step.CanComplete
	}
	return step
}

func (s source) hasError(pointer string) bool {
	return slices.ContainsFunc(s.problems.Errors, func(p jsonc.Problem) bool { return p.File == s.file && p.Pointer == pointer })
}

// scriptName prefers the script's file to its interpreter.
func scriptName(argv []string) string {
	if len(argv) > 1 && filepath.Ext(argv[0]) == "" && filepath.Ext(argv[1]) != "" && !strings.HasPrefix(argv[1], "-") {
		return text.Line(stem(argv[1]))
	}
	return text.Line(stem(argv[0]))
}

func (s source) agent(at, name string) Step {
	agent, faults := s.Agents.Get(name)
	s.problems.Errors = append(s.problems.Errors, faults...)
	if agent == nil {
		s.fail(at, "there is no agent %q; %s", name, suggestion(name, s.Agents.Names()))
		return Step{}
	}
	cli, err := executorName(agent.Executor)
	if err != nil {
		s.problems.Errors = append(s.problems.Errors, jsonc.Problem{File: agent.File, Line: agent.Lines["executor"], Message: err.Error()})
	}
	return Step{
		Name: agent.Name, Agent: new(*agent), CanComplete: agent.CanComplete,
		Settings: Settings{Executor: cli, Model: agent.Model, Timeout: agent.Timeout},
	}
}

func (s source) subWorkflow(at, ref string) Step {
	dir := filepath.Dir(s.file)
	if beside := filepath.Join(dir, ref+".json"); IsName(ref) && !lacksSteps(beside) { // a workflow's neighbours come first
		ref += ".json"
	}
	file, err := s.Find(ref, dir)
	first := slices.IndexFunc(s.open, func(open string) bool { return identity(open) == identity(file) })
	switch {
	case err != nil:
		s.fail(at, "%v", err)
	case first >= 0:
		s.fail(at, "the workflows form a cycle: %s -> %s", strings.Join(s.open[first:], " -> "), file)
	case len(s.open) > maxNesting:
		s.fail(at, "sub-workflows nest deeper than the limit of %d", maxNesting)
	default:
		w := s.workflow(file)
		return Step{Name: w.Name, Workflow: w}
	}
	return Step{Workflow: &Workflow{}}
}
