package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness/session"
	"gateloop/harness/verify"
	"gateloop/internal/text"
	"gateloop/trace"
)

// starts is what the server knows of where the agent's work begins. Its methods' callers hold the server's lock.
type starts struct {
	// origin is the latest tree that needs no judging: at the server's start, the user's prompt, or a task's acceptance.
	// Its config is the only one that a new task can get, so an agent cannot write its own rules and then plan.
	origin session.Start
	// prompted and accepted say which of the last two origin is.
	prompted, accepted bool
	// tips has the commits that the refs named at the server's start.
	tips checkpoint.Fingerprint
	// widened is the merge base at which work with no known start was first judged.
	widened *session.Start
	// current is the task that the agent named last.
	current *session.Task
}

// catchUp takes in the user's latest prompt, where the hook has seen one.
func (s *starts) catchUp(v *view) {
	if p := session.Of(v.Repo).Prompted(); p != nil && p.At.After(s.origin.At) {
		s.origin, s.prompted, s.accepted, s.widened = *p, true, false, nil
	}
}

// promptedSince reports whether the user has spoken since t was last worked on.
func (s *starts) promptedSince(t *session.Task) bool { return s.prompted && s.origin.At.After(t.Used) }

func (s *starts) known(v *view, id string) *session.Task {
	if s.current != nil && s.current.ID == id {
		return s.current
	}
	return session.Of(v.Repo).Task(id)
}

// use makes t the current task.
func (s *starts) use(v *view, t *session.Task) (*session.Task, error) {
	s.current = t
	if t.Caveat != "" {
		v.note("%s", t.Caveat)
	}
	return t, session.Of(v.Repo).SaveTask(t)
}

// begin starts a task, or goes on with it if it has started.
func (s *starts) begin(ctx context.Context, v *view, want evidence.Task) (*session.Task, error) {
	s.catchUp(v)
	t := s.known(v, trace.TaskID(want.Text))
	switch open := s.current; {
	case t != nil && (t.Accepted == "" || t.Accepted == v.tree):
		if t.Start.Base.Tree == v.tree && want.Type != "" {
			t.Task.Type = want.Typed().Type
		}
	case open != nil && open.Accepted == "" && !s.promptedSince(open):
		// Other words do not make the edits so far the user's, or a bug fix something that needs no proof.
		t = &session.Task{ID: trace.TaskID(want.Text), Task: want.Typed(), Start: open.Start, Earlier: open.Earlier, Caveat: open.Caveat}
		if open.Start.Base.Tree != v.tree {
			v.note("The task %s was not finalized, so its edits are judged with this one's.", open.ID)
			if open.Task.Type != evidence.Auto {
				t.Task.Type = open.Task.Type
			}
		}
	case s.prompted:
		t = &session.Task{ID: trace.TaskID(want.Text), Task: want.Typed(), Start: s.origin}
	default:
		t = &session.Task{ID: trace.TaskID(want.Text), Task: want.Typed(), Start: session.Here(v.Repo, v.tree, s.origin.Config, "task")}
		if err := s.noteEarlier(ctx, v, t); err != nil {
			return nil, err
		}
	}
	if want.Type != "" && want.Type != evidence.Auto && want.Type != t.Task.Type {
		v.note("The task's type was fixed as %s when it started.", t.Task.Type)
	}
	return s.use(v, t)
}

// running returns the task that a call with no name of its own belongs to, or nil. After a restart, that is the one left open.
func (s *starts) running(v *view) *session.Task {
	s.catchUp(v)
	if t := s.current; t != nil {
		if t.Accepted != "" && s.promptedSince(t) {
			return nil
		}
		return t
	}
	if t := session.Of(v.Repo).LatestTask(); t != nil && t.Accepted == "" && !s.promptedSince(t) {
		return t
	}
	return nil
}

// resume returns the task to judge. It has no id if the call names none and none is running.
func (s *starts) resume(ctx context.Context, v *view, words, traceID, ref string) (t *session.Task, err error) {
	id := traceID
	if id != "" {
		if err := trace.CheckID(id); err != nil {
			return nil, fmt.Errorf("traceId: %w", err)
		}
	} else if words != "" {
		id = trace.TaskID(words)
	}
	running := s.running(v)
	if id != "" {
		t = s.known(v, id)
	}
	switch {
	case t != nil:
	case running != nil && (running.Accepted == "" || id == ""):
		t = new(*running)
		if words != "" && trace.TaskID(words) != trace.TaskID(t.Task.Text) {
			v.note("Judged as the task in progress, %s. Call plan to start another.", t.ID)
		}
		t.ID = cmp.Or(traceID, t.ID)
	default:
		if t, err = s.unplanned(ctx, v, id, words, ref); err != nil {
			return nil, err
		}
	}
	v.noteBase(t.Start, ref)
	if t.ID == "" {
		return t, nil
	}
	if t.Accepted != v.tree {
		t.Accepted = ""
	}
	return s.use(v, t)
}

// unplanned returns a task that is first heard of when it is to be judged.
func (s *starts) unplanned(ctx context.Context, v *view, id, words, ref string) (*session.Task, error) {
	if id == "" && ref != "" { // a review of the branch, which starts no task
		if start, err := session.AtRef(ctx, v.Repo, ref); err != nil || s.precedes(ctx, v, start.Base.Commit) && v.tree != s.origin.Base.Tree {
			return &session.Task{Task: evidence.Task{}.Typed(), Start: start}, err
		}
	}
	task := evidence.Task{Text: words}
	if id != "" {
		opened, err := trace.NewStore(v.Root).OpenTrace(id) // as by `gateloop run`
		if err == nil && (words == "" || words == opened.Task) {
			task = evidence.Task{Text: opened.Task, Type: taskType(opened.Type)}
		} else if words == "" {
			return nil, errors.Join(errors.New("traceId: pass the one that plan gave, or pass task too"), err)
		}
	}
	start, err := s.unplannedStart(ctx, v, ref)
	if err == nil && start.At != s.origin.At {
		s.widened = &start
	}
	return &session.Task{ID: id, Task: task.Typed(), Start: start}, err
}

// precedes reports whether commit is older than the origin, so that nothing in it is this session's work.
func (s *starts) precedes(ctx context.Context, v *view, commit checkpoint.ID) bool {
	return v.Advanced(ctx, checkpoint.Fingerprint{"HEAD": string(commit)}, checkpoint.Fingerprint{"HEAD": string(s.origin.Base.Commit)}) != ""
}

// unplannedStart returns the origin if anything has happened since. If not, the work must be older, and the CLI's base applies.
func (s *starts) unplannedStart(ctx context.Context, v *view, ref string) (session.Start, error) {
	switch {
	case s.widened != nil:
		return *s.widened, nil
	case s.accepted || v.tree != s.origin.Base.Tree || v.Head != s.origin.Base.Commit:
		return s.origin, nil
	}
	return session.AtRef(ctx, v.Repo, ref)
}

// accept notes that the view's tree was finalized for t.
func (s *starts) accept(v *view, t session.Task) error {
	s.origin, s.prompted, s.accepted, s.widened = session.Here(v.Repo, v.tree, s.origin.Config, "task"), false, true, nil
	if t.ID == "" {
		return nil
	}
	t.Accepted, s.current = v.tree, &t
	return session.Of(v.Repo).SaveTask(&t)
}

func (v *view) noteBase(start session.Start, ref string) {
	if ref != "" && ref != start.Base.Ref {
		v.note("base was not used: the base is fixed at %s.", start.Base.Ref)
	}
}

// taskType reads a type from a file that anyone may have edited.
func taskType(name string) evidence.TaskType {
	if t := evidence.TaskType(name); slices.Contains(evidence.TaskTypes, t) {
		return t
	}
	return evidence.Auto
}

// log returns the records of t, which may be nil.
func (s *server) log(v *view, t *session.Task) verify.Log {
	log := verify.Log{Store: trace.NewStore(v.Root), ID: s.untitled}
	if t != nil && t.ID != "" {
		log.ID, log.Task = t.ID, t.Task
	}
	return log
}

// recorded notes a failure to keep a record, which is no reason to hold back an answer.
func (v *view) recorded(err error) {
	if err != nil {
		v.note("This call is not on record: %s", text.Line(err.Error()))
	}
}

// few returns the first n of list, and is never nil.
func few[T any](list []T, n int) []T { return append([]T{}, list[:min(len(list), n)]...) }
