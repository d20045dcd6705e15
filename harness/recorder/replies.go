package recorder

import (
	"errors"
	"slices"

	"gateloop/harness/record"
)

// AddReply keeps a reply for the run's next step, unless the run has it already.
func (r *Recorder) AddReply(reply record.Reply) error {
	if slices.ContainsFunc(r.Summary.Replies, func(had record.Reply) bool { return had.At.Equal(reply.At) }) {
		return nil
	}
	reply.Text = r.Mask.String(reply.Text)
	r.Summary.Replies = append(r.Summary.Replies, reply)
	return errors.Join(r.Save(), r.Report())
}
