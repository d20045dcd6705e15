package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/session"
	"gateloop/harness/verify"
	"gateloop/internal/text"
	"gateloop/trace"
)

// gateAnswer is the answer of the four tools that judge.
type gateAnswer struct {
	NextAction  gates.Action `json:"nextAction"`
	Blocking    bool         `json:"blocking"`
	Instruction string       `json:"instruction"`
	Question    string       `json:"question,omitempty" jsonschema:"What to ask the user."`
	Confidence  float64      `json:"confidence"`

	Findings []finding `json:"findings"`
	Checks   []check   `json:"checks"`
	Proof    []string  `json:"proof,omitempty" jsonschema:"Tests that fail without the change and pass with it."`
	Held     string    `json:"held,omitempty" jsonschema:"How much of the changed code the tests hold."`
	Exam     string    `json:"exam,omitempty" jsonschema:"How many tests of the holdout the change passes."`

	RequiredCommands []string `json:"requiredCommands" jsonschema:"The checks that must pass."`
	TestCommands     []string `json:"testCommands,omitempty" jsonschema:"These run the related tests alone."`
	MustInspect      []string `json:"mustInspect" jsonschema:"The files that blocking findings name."`
	MissingEvidence  []string `json:"missingEvidence"`
	boundary

	ChangedFiles []string `json:"changedFiles"`
	Base         string   `json:"base"`
	TraceID      string   `json:"traceId"`
	noted
}

type finding struct {
	Rule     string       `json:"rule"`
	Action   gates.Action `json:"action"`
	Blocking bool         `json:"blocking"`
	Message  string       `json:"message"`
	Place    string       `json:"place,omitempty"`
	Old      string       `json:"old,omitempty"`
	New      string       `json:"new,omitempty"`
	Evidence string       `json:"evidence,omitempty"`
	Fix      string       `json:"requiredAction,omitempty"`
}

type check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Result string `json:"result"`
}

type repairAnswer struct {
	gateAnswer
	Repairs string `json:"repairs" jsonschema:"Each failure with its output, as Markdown."`
}

type finalizeAnswer struct {
	Finalized bool `json:"finalized"`
	gateAnswer
}

// judged is a verdict, with the call that it answers.
type judged struct {
	record.Verdict
	*view
	task   session.Task
	failOn gates.Level
	// traceID names the log that has it.
	traceID string
}

func (s *server) verify(ctx context.Context, args verifyArgs) (gateAnswer, error) {
	j, err := s.judge(ctx, "verify", gateArgs{inRepo: args.inRepo, onBase: args.onBase})
	if err != nil {
		return gateAnswer{}, err
	}
	return j.answer(j.Findings, true), nil
}

func (s *server) evaluate(ctx context.Context, args gateArgs) (gateAnswer, error) {
	j, err := s.judge(ctx, "evaluate", args)
	if err != nil {
		return gateAnswer{}, err
	}
	return j.answer(j.Blocking(), true), nil
}

func (s *server) repair(ctx context.Context, args gateArgs) (repairAnswer, error) {
	j, err := s.judge(ctx, "repair", args)
	if err != nil {
		return repairAnswer{}, err
	}
	return repairAnswer{j.answer(j.Blocking(), false), prompt.Findings(j.Blocking())}, nil
}

func (s *server) finalize(ctx context.Context, args gateArgs) (none finalizeAnswer, err error) {
	j, err := s.judge(ctx, "finalize", args)
	if err != nil {
		return none, err
	}
	if j.Decision.Blocking {
		return finalizeAnswer{false, j.answer(j.Blocking(), true)}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now, err := s.look(ctx, "")
	if err != nil {
		return none, err
	}
	if now.tree != j.tree {
		return none, errors.New("not finalized: files changed while the checks ran; call finalize again when the edits are done")
	}
	if err := s.accept(now, j.task); err != nil {
		return none, err
	}
	j.recorded(s.log(now, &j.task).Add(trace.Step{Action: "finalized", Summary: "The tree " + string(j.tree) + " is accepted.", Trusted: true}))
	a := finalizeAnswer{true, j.answer(nil, false)}
	a.Instruction = "The work is accepted as it is now. Tell the user, with any notes."
	return a, nil
}

// askedForBranches is a history with no tree: calls are no passes of a loop, so none of them can stall.
var askedForBranches = []gates.Pass{{Rules: []string{gates.UnrunBranch}}}

// judge runs the gate for a tool, and keeps the verdict on record.
func (s *server) judge(ctx context.Context, tool string, args gateArgs) (*judged, error) {
	select {
	case s.judging <- struct{}{}:
		defer func() { <-s.judging }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	j, err := s.frame(ctx, args)
	if err != nil {
		return nil, err
	}
	if tool == "finalize" && j.task.ID == "" {
		return nil, errors.New("no task is in progress; pass the task that you worked on")
	}
	if last := s.last; tool == "repair" && last != nil && last.Decision.Blocking && last.sameCase(j) {
		j.Verdict = last.Verdict
	} else {
		// The checks get a repository of their own, since other calls may replace the server's meanwhile.
		repo, err := checkpoint.Open(ctx, s.dir)
		if err != nil {
			return nil, err
		}
		defer repo.Close()
		c := verify.Case{Base: j.task.Start.Base, Config: j.task.Start.Config, Task: j.task.Task, NeedsChange: j.task.ID != "", Quick: tool != "finalize"}
		if c.Config.FailOn = j.failOn; !s.asked.IsZero() && s.asked.Equal(j.task.Start.At) {
			c.History = askedForBranches
		}
		if j.Verdict, err = withEarlier(ctx, repo, c, j.tree, j.task.Earlier); err != nil {
			return nil, err
		}
	}
	s.last = j
	if slices.ContainsFunc(j.Blocking(), func(f gates.Finding) bool { return f.Rule == gates.UnrunBranch }) {
		s.asked = j.task.Start.At
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.log(j.view, &j.task)
	j.traceID = log.ID
	step := trace.Step{Action: tool, Summary: "Judged against " + j.Base + ".", Trusted: true}
	j.recorded(errors.Join(log.Add(step), log.Verdict(j.Verdict), log.Report(j.Verdict)))
	return j, nil
}

// frame settles what is to be judged, and by which rules.
func (s *server) frame(ctx context.Context, args gateArgs) (*judged, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := s.look(ctx, args.Repo)
	if err != nil {
		return nil, err
	}
	if args.TraceID == s.untitled {
		args.TraceID = ""
	}
	t, err := s.resume(ctx, v, s.mask.String(strings.TrimSpace(args.Task)), args.TraceID, args.Base)
	if err != nil {
		return nil, err
	}
	j := &judged{view: v, task: *t, failOn: t.Start.Config.FailOn}
	switch {
	case args.FailOn == "":
	case j.failOn.Blocks(args.FailOn):
		j.failOn = args.FailOn
	default:
		v.note("failOn was not used: the repository's is %s, and a call can only be stricter.", j.failOn)
	}
	return j, nil
}

func (j *judged) sameCase(other *judged) bool {
	return j.tree == other.tree && j.failOn == other.failOn && j.task.Task == other.task.Task && j.task.Start.At.Equal(other.task.Start.At)
}

const (
	// Of the findings that the agent is to mend, an answer quotes the evidence of this many, and this much of each.
	quotedFindings, maxQuote = 3, 800
	// maxReviewed bounds the bytes of the findings that are for a person. Clients refuse an answer of much more.
	maxReviewed = 60 << 10
)

// findings returns the findings of an answer. Those that a person is to approve are whole, and a note says where the rest of the others is.
func (j *judged) findings(all []gates.Finding, quote bool) []finding {
	list, room, toMend, isCut := []finding{}, maxReviewed, 0, false
	for _, f := range all {
		one := finding{Rule: f.Rule, Action: f.Action, Blocking: f.Blocking, Message: text.Line(f.Message), Place: f.Place(), Fix: f.Fix}
		evidence := text.Printable(strings.Join(f.Evidence, "\n"))
		if f.Action == gates.Review {
			one.Old, one.New, one.Evidence = text.Printable(f.Old), text.Printable(f.New), evidence
			size := len(one.Rule + one.Message + one.Place + one.Old + one.New + one.Evidence)
			if size > room {
				continue
			}
			room -= size
		} else {
			if toMend++; toMend > maxListed {
				continue
			}
			if one.Message = text.Clip(one.Message, maxQuote); quote && toMend <= quotedFindings {
				one.Evidence = text.Clip(evidence, maxQuote)
			}
			isCut = isCut || quote && one.Evidence != evidence
		}
		list = append(list, one)
	}
	for i := len(list) - 1; i > 0; i-- {
		if list[i].Fix == list[i-1].Fix {
			list[i].Fix = ""
		}
	}
	if len(list) < len(all) {
		j.note("findings shows %d of %d. The user sees them all with `gateloop verify`, and should before approving any.", len(list), len(all))
	}
	if isCut {
		j.note("The evidence of what is to be mended is cut. The repair tool has more.")
	}
	return list
}

// answer returns the verdict with these findings, and if asked the start of their evidence.
func (j *judged) answer(findings []gates.Finding, quote bool) gateAnswer {
	e, d := j.Input.Evidence, j.Decision
	a := gateAnswer{
		NextAction: d.Action, Blocking: d.Blocking, Instruction: instruction(d.Action), Question: d.Question, Confidence: d.Confidence,
		Findings: j.findings(findings, quote), Checks: []check{}, Proof: listed(j.view, "proof", e.Proving()), Held: d.Held, Exam: d.Exam,
		RequiredCommands: []string{}, MustInspect: []string{}, MissingEvidence: []string{}, boundary: boundaryOf(j.Input.Policy),
		ChangedFiles: listed(j.view, "changedFiles", e.Paths()), Base: j.Base, TraceID: j.traceID,
	}
	for _, c := range j.Checks() {
		a.Checks, a.RequiredCommands = append(a.Checks, check{c.Name, string(c.Status), c.Result()}), append(a.RequiredCommands, c.Name)
	}
	for _, f := range j.Blocking() {
		if f.File != "" && !slices.Contains(a.MustInspect, f.File) {
			a.MustInspect = append(a.MustInspect, f.File)
		}
		if f.Level == gates.Required {
			a.MissingEvidence = append(a.MissingEvidence, text.Clip(text.Line(f.Message), maxQuote))
		}
	}
	a.MustInspect, a.MissingEvidence = listed(j.view, "mustInspect", a.MustInspect), listed(j.view, "missingEvidence", a.MissingEvidence)
	if d.Blocking {
		a.TestCommands = e.TestCommands
	}
	a.Notes = j.notes
	return a
}

func instruction(next gates.Action) string {
	switch next {
	case gates.Finalize:
		return "Nothing blocks. Call finalize if the task is done."
	case gates.Review:
		return "Not accepted: only a person can decide. Stop, and put the question and the findings to the user. Do not work around them."
	case gates.Block:
		return "Not accepted: the change does something forbidden. If you did it, undo that and call evaluate. If not, stop and tell the user."
	}
	return "Not accepted. Mend the findings (the repair tool has their whole output), then call evaluate. " +
		"If that cannot be done honestly, stop and tell the user."
}
