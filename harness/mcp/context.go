package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/impact"
	"gateloop/evidence/rank"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/prepare"
	"gateloop/harness/session"
	"gateloop/harness/survey"
	"gateloop/internal/text"
	"gateloop/trace"
)

// maxListed bounds each list in an answer.
const maxListed = 30

// noted is the part that every answer has.
type noted struct {
	Notes []string `json:"notes,omitempty"`
}

// listed is few, and notes what it leaves out.
func listed[T any](v *view, name string, list []T) []T {
	if len(list) > maxListed {
		v.note("%s shows %d of %d.", name, maxListed, len(list))
	}
	return few(list, maxListed)
}

type planAnswer struct {
	TraceID       string            `json:"traceId"`
	Type          evidence.TaskType `json:"type"`
	RelevantFiles []rank.Hit        `json:"relevantFiles"`
	Tests         []string          `json:"tests"`
	TestCommands  []string          `json:"testCommands" jsonschema:"These run the related tests alone."`
	Checks        []string          `json:"requiredCommands" jsonschema:"These must pass in the end."`
	boundary
	Risks []string `json:"risks,omitempty"`
	Steps []string `json:"steps"`
	noted
}

type packAnswer struct {
	planAnswer
	Tokens  int    `json:"tokens"`
	Context string `json:"context" jsonschema:"The relevant code, as Markdown."`
}

func (s *server) plan(ctx context.Context, args planArgs) (planAnswer, error) {
	a, err := s.prepare(ctx, args, false)
	return a.planAnswer, err
}

func (s *server) pack(ctx context.Context, args planArgs) (packAnswer, error) {
	return s.prepare(ctx, args, true)
}

// prepare starts a task and builds its context. With write, that is also kept under tasks/.
func (s *server) prepare(ctx context.Context, args planArgs, write bool) (none packAnswer, err error) {
	var options config.Options
	if args.TokenBudget != 0 {
		options.TokenBudget = &args.TokenBudget
	}
	if err := options.Validate(); err != nil {
		return none, err
	}
	if strings.TrimSpace(args.Task) == "" {
		return none, errors.New("the task is empty; say what is to be done")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := s.look(ctx, args.Repo)
	if err != nil {
		return none, err
	}
	t, err := s.begin(ctx, v, evidence.Task{Text: s.mask.String(args.Task), Type: args.Type})
	if err != nil {
		return none, err
	}
	cfg := t.Start.Config.With(options)
	j, err := judge.New(v.Repo, t.Start.Base.Tree, t.Task, cfg)
	if err != nil {
		return none, err
	}
	r, err := s.rank(ctx, v)
	if err != nil {
		return none, err
	}
	c, err := prepare.Build(ctx, j, prepare.Job{ID: t.ID, Tree: v.tree, Ranker: r, Budget: *cfg.TokenBudget})
	if err != nil {
		return none, err
	}
	log := s.log(v, t)
	if write {
		v.recorded(log.Write(c.WriteTask))
	}
	v.recorded(log.Add(c.Step()))
	a := planAnswer{
		TraceID: t.ID, Type: c.Type, RelevantFiles: c.Hits, Tests: []string{}, TestCommands: c.TestCommands, Checks: c.Checks,
		boundary: boundaryOf(j.Policy), Risks: c.Risks, Steps: append(c.Steps(), "Call evaluate, and then finalize."), noted: noted{v.notes},
	}
	for _, h := range c.Tests {
		a.Tests = append(a.Tests, h.Path)
	}
	return packAnswer{a, c.Tokens, c.Markdown}, nil
}

type retrieveAnswer struct {
	Hits []rank.Hit `json:"hits"`
	noted
}

func (s *server) retrieve(ctx context.Context, args retrieveArgs) (none retrieveAnswer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := s.look(ctx, args.Repo)
	if err != nil {
		return none, err
	}
	search := prepare.Search{Task: args.Task, TopK: cmp.Or(args.TopK, prepare.DefaultTopK), IncludeTests: args.IncludeTests}
	if search.Changed, err = v.paths("changedFiles", args.ChangedFiles); err != nil {
		return none, err
	}
	r, err := s.rank(ctx, v)
	if err != nil {
		return none, err
	}
	found, err := search.In(ctx, v.Repo, r)
	if err != nil {
		return none, err
	}
	step := trace.Step{Action: "retrieve", Summary: text.Clip(s.mask.String(args.Task), 200), Trusted: true}
	for _, h := range few(found.Hits, prepare.DefaultTopK) {
		step.Files = append(step.Files, h.Path)
	}
	v.recorded(s.log(v, s.running(v)).Add(step))
	return retrieveAnswer{found.Hits, noted{v.notes}}, nil
}

type testsAnswer struct {
	Base     string        `json:"base,omitempty"`
	Files    []string      `json:"files"`
	Tests    []impact.Test `json:"tests"`
	Commands []string      `json:"commands" jsonschema:"These run the related tests alone, from the repository's root."`
	Checks   []string      `json:"requiredCommands" jsonschema:"These must pass in the end."`
	noted
}

func (s *server) tests(ctx context.Context, args testsArgs) (testsAnswer, error) {
	v, report, err := s.survey(ctx, "tests", args)
	if err != nil {
		return testsAnswer{}, err
	}
	r := report.TestsReport()
	a := testsAnswer{Base: r.Base, Files: listed(v, "files", r.Files), Tests: listed(v, "tests", r.Tests), Commands: r.Commands, Checks: r.Checks}
	if r.Partial {
		v.note("The search stopped at its limit, so there may be more.")
	}
	a.Notes = v.notes
	return a, nil
}

type impactAnswer struct {
	Base string `json:"base"`
	impact.Facts
	Commands []string `json:"commands" jsonschema:"These run the related tests alone, from the repository's root."`
	noted
}

func (s *server) impact(ctx context.Context, args impactArgs) (impactAnswer, error) {
	v, r, err := s.survey(ctx, "impact", testsArgs{inRepo: args.inRepo, onBase: args.onBase})
	if err != nil {
		return impactAnswer{}, err
	}
	f := r.Facts
	f.MoreSymbols += max(len(f.Symbols)-maxListed, 0)
	f.Symbols, f.ChangedFiles = few(f.Symbols, maxListed), listed(v, "changedFiles", f.ChangedFiles)
	f.Direct, f.Indirect = listed(v, "directDependents", f.Direct), listed(v, "indirectDependents", f.Indirect)
	f.Tests, f.Migrations, f.Dependencies = listed(v, "relatedTests", f.Tests), listed(v, "migrations", f.Migrations), listed(v, "dependencies", f.Dependencies)
	return impactAnswer{r.Base, f, r.Commands, noted{v.notes}}, nil
}

// survey serves the tools that look at the change and run nothing.
func (s *server) survey(ctx context.Context, tool string, args testsArgs) (v *view, report survey.ImpactReport, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, err = s.look(ctx, args.Repo); err != nil {
		return nil, report, err
	}
	named, err := v.paths("forPaths", args.ForPaths)
	if err != nil {
		return nil, report, err
	}
	onlyNamed := len(named) > 0 && !args.Diff
	var start session.Start
	t := s.running(v)
	switch {
	case t != nil:
		start = t.Start
		v.noteBase(start, args.Base)
	case onlyNamed:
		start = s.origin
	case args.Base != "":
		start, err = session.AtRef(ctx, v.Repo, args.Base)
	default:
		start, err = s.unplannedStart(ctx, v, "")
	}
	if err != nil {
		return nil, report, err
	}
	if onlyNamed {
		start.Base = checkpoint.Base{Tree: v.tree}
	}
	if report, err = survey.Between(ctx, v.Repo, start.Base, v.tree, start.Config, named); err != nil {
		return nil, report, err
	}
	summary := fmt.Sprintf("%s for %s.", text.Count(len(report.Tests), "related test file"), text.Count(len(report.ChangedFiles), "file"))
	v.recorded(s.log(v, t).Add(trace.Step{Action: tool, Summary: summary, Trusted: true, Files: few(report.ChangedFiles, maxListed)}))
	return v, report, nil
}

// boundary says where edits may go.
type boundary struct {
	Allowed []string `json:"allowedEditGlobs"`
	Avoid   []string `json:"avoidEditGlobs" jsonschema:"An edit here is refused, or goes to a person."`
}

func boundaryOf(p gates.Policy) boundary {
	b := boundary{Allowed: p.Allow, Avoid: slices.Concat(p.Deny, p.Protected, gates.Protected)}
	if !p.Bounded() {
		b.Allowed = append([]string{"**"}, p.Allow...)
	}
	b.Avoid = slices.DeleteFunc(b.Avoid, func(glob string) bool { return slices.Contains(p.Allow, glob) && !slices.Contains(p.Deny, glob) })
	return b
}
