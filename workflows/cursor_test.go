package workflows

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// play walks a workflow, storing and reloading the cursor around every move as a crash and a resume would.
// Replies holds updates by "STEP@ITERATION", and the gate's refusals under "gate@ITERATION".
func play(t *testing.T, w *Workflow, c *Cursor, replies map[string]string) string {
	t.Helper()
	var log []string
	reload := func() {
		data := encode(c)
		*c = Cursor{}
		if err := json.Unmarshal(data, c); err != nil {
			t.Fatal(err)
		}
	}
	facts := func() (any, any, error) {
		log = append(log, "facts")
		return map[string]any{"passed": true}, nil, nil
	}
	for len(log) < 100 {
		move, err := c.Next(w, facts)
		if err != nil {
			t.Fatal(err)
		}
		reload()
		if move.Kind == End {
			break
		}
		name := "gate"
		if move.Kind == RunStep {
			name = strings.Join(append(move.Within, move.Step.Name), "/")
		}
		name = fmt.Sprintf("%s@%d", name, c.State().Iteration)
		log = append(log, name)
		switch reply := replies[name]; {
		case reply == "stop":
			c.Stop(Stopped)
		case move.Kind == RunStep:
			u, _ := ParseOutput(reply)
			c.Finish(w, u)
		case reply == "":
			c.Accept()
		default:
			c.Reject(w, reply)
		}
		reload()
	}
	return strings.Join(append(log, c.Root().TerminationReason), " ")
}

func steps(names ...string) (steps []Step) {
	for _, name := range names {
		steps = append(steps, Step{Name: name, CanComplete: name == "v"})
	}
	return steps
}

const done = `{"is_complete": true}`

func TestCursor(t *testing.T) {
	type replies = map[string]string
	for name, c := range map[string]struct {
		change  func(*Workflow)
		replies replies
		want    string
	}{
		"approval on the last round":  {nil, replies{"v@2": done}, "p@0 a@1 v@1 a@2 v@2 gate@2 f@2 gate@2 completed"},
		"the author cannot complete":  {nil, replies{"a@1": done}, "p@0 a@1 v@1 a@2 v@2 gate@2 max_loops_reached"},
		"the gate overrules":          {nil, replies{"v@1": done, "gate@1": "red", "v@2": done}, "p@0 a@1 v@1 gate@1 a@2 v@2 gate@2 f@2 gate@2 completed"},
		"overruled on the last round": {nil, replies{"v@2": done, "gate@2": "red"}, "p@0 a@1 v@1 a@2 v@2 gate@2 max_loops_reached"},
		"finalize on abort":           {func(w *Workflow) { w.FinalizeOnAbort = true }, nil, "p@0 a@1 v@1 a@2 v@2 f@2 gate@2 max_loops_reached"},
		"no gate":                     {func(w *Workflow) { w.Ungated = true }, replies{"v@1": done}, "p@0 a@1 v@1 f@1 completed"},
		"no loop":                     {func(w *Workflow) { w.Loop = nil }, nil, "p@0 gate@0 f@0 gate@0 completed"},
		"no loop to go back to":       {func(w *Workflow) { w.Loop = nil }, replies{"gate@0": "red"}, "p@0 gate@0 completed"},
		"a condition after each step": {func(w *Workflow) { w.Condition = "payload['n'] > 1 and gate['passed']" }, replies{"a@1": `{"n": 1}`, "a@2": `{"n": 2}`},
			"p@0 a@1 v@1 a@2 facts gate@2 f@2 gate@2 completed"},
		"orchestrate": {func(w *Workflow) { *w = *Single(2) }, replies{"gate@1": "red"}, "@1 gate@1 @2 gate@2 completed"},
	} {
		w := &Workflow{Preparation: steps("p"), Loop: steps("a", "v"), Finalization: steps("f"), Condition: "is_complete == True", MaxLoops: 2}
		if c.change != nil {
			c.change(w)
		}
		if got := play(t, w, Start(w, Meta{}), c.replies); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestSubWorkflowResumesInsideAndMergesBack(t *testing.T) {
	sub := &Workflow{Loop: steps("a", "v"), Condition: "is_complete and payload['outer']", MaxLoops: 3}
	w := &Workflow{Loop: append(steps("x"), Step{Name: "sub", Workflow: sub}), Condition: "is_complete", MaxLoops: 1}
	c := Start(w, Meta{})
	expect := func(replies map[string]string, want string) {
		t.Helper()
		if got := play(t, w, c, replies); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
		c.Reopen()
	}
	expect(map[string]string{"x@1": `{"outer": 1}`, "sub/a@1": `{"inner": 2}`, "sub/v@2": "stop"}, "x@1 sub/a@1 sub/v@1 sub/a@2 sub/v@2 stopped")
	expect(map[string]string{"sub/v@2": done}, "sub/v@2 gate@1 max_loops_reached")
	if got, want := string(c.Root().Payload), `{"outer":1,"inner":2,"workflows":{"sub":{"termination_reason":"completed","iterations":2}}}`; got != want {
		t.Errorf("payload = %s", got)
	}
	w.MaxLoops, w.Loop[1].CanComplete = 2, true
	expect(map[string]string{"sub/v@1": done}, "x@2 sub/a@1 sub/v@1 gate@2 completed")
}
