// Package review takes a person's answer to a run that the gate has left to one.
package review

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/trace"
)

// maxReason bounds the reason of a review.
const maxReason = 16 << 10

// Add adds a person's answer to the record of a run that awaits one, and seals it anew.
// A later answer takes the place of an earlier one, and the record keeps both.
func Add(ctx context.Context, dir, id string, answer record.Answer, reason string) (*record.Summary, error) {
	switch reason = strings.TrimSpace(reason); {
	case reason == "":
		return nil, errors.New("a review needs a reason, which joins the record")
	case len(reason) > maxReason:
		return nil, fmt.Errorf("the reason is longer than the limit of %d KiB", maxReason>>10)
	}
	repo, rec, release, err := runs.Claim(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	defer release()
	store := trace.NewStore(repo.Root)
	err = record.Amend(rec, func(s *record.Summary) error {
		if s == nil {
			return fmt.Errorf("%s has no sealed verdict to review; see `gateloop show %[1]s`", id)
		}
		if !s.Reviewable() {
			return fmt.Errorf("%s does not await review: it ended as %s", id, s.Outcome())
		}
		review := record.Review{Answer: answer, Reason: harness.Masked(reason), By: harness.Account(), At: time.Now().UTC(), After: s.LastJudged()}
		s.Reviews = append(s.Reviews, review)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return record.Load(store, rec)
}
