package record

import (
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
)

// Reply is what a person told the run's agent after the task.
type Reply struct {
	Text string `json:"text"`
	// By is the name of the account that gave it.
	By string    `json:"by"`
	At time.Time `json:"at"`
	// KeepsExam says that it asks for nothing new, so that the run's exam stands.
	KeepsExam bool `json:"keepsExam,omitempty"`

	// What follows is set once the reply joins the task.

	// After is the last iteration that began without it, and Tree the run's result by then.
	After int           `json:"after"`
	Tree  checkpoint.ID `json:"tree,omitempty"`
	// Question is what the agent had asked, if the run had ended for that.
	Question string `json:"question,omitempty"`
	// Findings has the messages of what else blocked.
	Findings []string `json:"findings,omitempty"`
}

// Waits reports whether the reply is yet to join the task, which it does before the run's next step.
func (r Reply) Waits() bool { return r.Tree == "" }

// HasAgent reports whether an agent works in the run, who could take a reply.
func (s *Summary) HasAgent() bool { return s.Sandbox.Mode != gates.WorkingTree && s.Executor != "none" }

// LastJudged returns the number of the latest judged iteration, or 0.
func (s *Summary) LastJudged() int {
	if len(s.Iterations) == 0 {
		return 0
	}
	return s.Iterations[len(s.Iterations)-1].Iteration
}

// HasWaitingReply reports whether a reply is yet to join the task.
func (s *Summary) HasWaitingReply() bool { return slices.ContainsFunc(s.Replies, Reply.Waits) }

// Heard returns the replies that have joined the task.
func (s *Summary) Heard() []Reply { return slices.DeleteFunc(slices.Clone(s.Replies), Reply.Waits) }

// Said returns the agent's last message in the latest judged iteration. It is a claim, and no evidence.
func (s *Summary) Said() string {
	if len(s.Iterations) == 0 {
		return ""
	}
	return s.Iterations[len(s.Iterations)-1].Said
}

// Asked returns all that the work is judged against: the task, and every reply that has joined it.
func (s *Summary) Asked() string { return s.WholeTask().Text }

// WholeTask returns the task with its replies, as the gate sees it.
func (s *Summary) WholeTask() evidence.Task {
	task := evidence.Task{Text: s.Task, Type: s.Type}
	wanted := s.Task
	for _, r := range s.Heard() {
		task.Text, task.Latest = task.Text+"\n\n"+r.Text, r.Text
		if len(r.Findings) == 0 { // one that answers a finding may name the very thing that is wrong
			wanted += "\n\n" + withoutQuotes(r.Text)
		}
	}
	if wanted != task.Text {
		task.Wanted = wanted
	}
	return task
}

// withoutQuotes drops what Markdown sets apart as a quotation or as code. In a reply, that is mostly the agent's own.
func withoutQuotes(reply string) string {
	var kept strings.Builder
	fenced := false
	for line := range strings.Lines(reply) {
		start := strings.TrimSpace(line)
		isFence := strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~")
		if fenced = fenced != isFence; !fenced && !isFence && !strings.HasPrefix(start, ">") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// Turn is one step of a run's conversation: an iteration, or else a reply.
type Turn struct {
	Iteration *Iteration
	Reply     *Reply
}

// Conversation returns the judged iterations and the replies, in the order in which they came.
func (s *Summary) Conversation() (turns []Turn) {
	its := s.Iterations
	for i, r := range s.Replies {
		for ; len(its) > 0 && (r.Waits() || its[0].Iteration <= r.After); its = its[1:] {
			turns = append(turns, Turn{Iteration: &its[0]})
		}
		turns = append(turns, Turn{Reply: &s.Replies[i]})
	}
	for i := range its {
		turns = append(turns, Turn{Iteration: &its[i]})
	}
	return turns
}
