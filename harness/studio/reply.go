package studio

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
)

// comment is a person's remark on some lines of a diff. comments.js keeps it until it is sent.
type comment struct {
	File string `json:"file"`
	// Tree is the one whose diff was shown.
	Tree  checkpoint.ID `json:"tree"`
	Lines []quotedLine  `json:"lines"`
	Text  string        `json:"text"`
}

// quotedLine is a row of a diff. Its numbers are 0 on a side that lacks it.
type quotedLine struct {
	Old  int    `json:"old"`
	New  int    `json:"new"`
	Code string `json:"code"`
}

// maxQuoted bounds the code that a comment quotes of one line. The agent has the file.
const maxQuoted = 1000

// quote returns the comment as the agent reads it. now is the run's result.
func (c comment) quote(now checkpoint.ID) string {
	var code strings.Builder
	var old, kept []int
	for _, l := range c.Lines {
		if len(kept) > 0 && l.New > kept[len(kept)-1]+1 { // the diff, or the page, lacks the lines between
			code.WriteString("> …\n")
		}
		sign := " "
		if l.New == 0 {
			sign, old = "-", append(old, l.Old)
		} else if kept = append(kept, l.New); l.Old == 0 {
			sign = "+"
		}
		code.WriteString("> " + sign + text.Clip(strings.ReplaceAll(l.Code, "\n", " "), maxQuoted) + "\n")
	}
	numbers, aside := kept, ""
	if len(kept) == 0 {
		numbers, aside = old, " (removed)"
	}
	place := fmt.Sprintf("%s:%d", text.Line(c.File), numbers[0])
	if len(numbers) > 1 {
		place += fmt.Sprintf("-%d", numbers[len(numbers)-1])
	}
	if c.Tree != now {
		aside += " (in an earlier version of the change)"
	}
	return place + aside + "\n" + code.String() + "\n" + strings.TrimSpace(c.Text)
}

// replyText joins a person's words and their comments, which are a JSON list, into one reply.
func replyText(words, comments string, now checkpoint.ID) (string, error) {
	var list []comment
	if err := json.Unmarshal([]byte(cmp.Or(comments, "[]")), &list); err != nil {
		return "", fmt.Errorf("the comments cannot be read: %w", err)
	}
	parts := []string{strings.TrimSpace(words)}
	for _, c := range list {
		if len(c.Lines) > 0 && strings.TrimSpace(c.Text) != "" {
			parts = append(parts, c.quote(now))
		}
	}
	if reply := strings.TrimSpace(strings.Join(parts, "\n\n")); reply != "" {
		return reply, nil
	}
	return "", errors.New("the reply is empty; write something, or comment on a line of the diff")
}

// CanReply reports whether the run has an agent that can be told more.
func (v *runView) CanReply() bool {
	return !v.Static && v.record.Earlier == 0 && v.HasAgent()
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, v *runView) error {
	if err := v.asSeen(r); err != nil {
		return err
	}
	reply, err := replyText(formText(r, "text"), r.FormValue("comments"), v.Tree)
	if err != nil {
		return err
	}
	return s.tell(w, r, v, reply)
}

// tell runs `gateloop reply`.
func (s *Server) tell(w http.ResponseWriter, r *http.Request, v *runView, reply string, more ...string) error {
	args, asked := slices.Concat([]string{"reply", v.Name, "-"}, more, flags(r, "max-tokens", "max-cost", "max-time")), time.Now()
	isNew := func(r record.Reply) bool { return r.At.After(asked) }
	return s.launch(w, r, v.record.ID, args, reply, func(*record.Summary) bool {
		posted := runs.InboxOf(v.record).Posted() // read first, as a reply moves from there into the state
		var state runstate.State
		_ = s.project.readJSON(record.StateFile(v.record), &state) // the command says if it cannot be read
		return slices.ContainsFunc(append(posted, state.Summary.Replies...), isNew)
	})
}
