package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/trace"
	"gateloop/trace/chain"
	"gateloop/trace/text"
)

// ApplyOptions say how to apply a run's patch.
type ApplyOptions struct {
	// Force applies a patch that the gate did not finalize and nobody approved.
	Force bool
	// Branch commits the patch on a new branch, and leaves the checkout alone.
	Branch string
}

// TheCheckout is what a summary says of a patch that has been applied with no branch.
const TheCheckout = "the checkout"

// ErrRefused is in the error of an [Apply] that changed nothing because the patch is not fit to apply.
var ErrRefused = errors.New("nothing was applied")

// Apply brings a run's patch into the user's checkout, whole or not at all.
func Apply(ctx context.Context, dir, id string, o ApplyOptions) (checkpoint.ApplyResult, error) {
	repo, rec, release, err := claim(ctx, dir, id)
	if err != nil {
		return checkpoint.ApplyResult{}, err
	}
	defer release()
	if rec.Earlier == 0 {
		if err := rescue(ctx, repo, rec); err != nil {
			return checkpoint.ApplyResult{}, err
		}
	}
	sum, err := record.Load(trace.NewStore(repo.Root), rec)
	if err != nil {
		return checkpoint.ApplyResult{}, err
	}
	return apply(ctx, repo, rec, sum, o)
}

func apply(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary, o ApplyOptions) (result checkpoint.ApplyResult, err error) {
	req := checkpoint.ApplyRequest{BaseCommit: sum.BaseCommit, Branch: o.Branch, Message: CommitMessage(sum)}
	if err := sum.MissingPatch(); err != nil {
		return result, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if req.Patch, err = os.ReadFile(record.PatchFile(rec)); err != nil {
		return result, err
	}
	if req.BasePatch, err = os.ReadFile(record.BasePatchFile(rec)); err != nil {
		return result, err
	}
	switch {
	case sum.Sandbox.Mode == gates.InPlace && o.Branch == "":
		return result, fmt.Errorf("%w: %s ran in place, so its edits are in your checkout already", ErrRefused, rec.Name())
	case !o.Force && sum.Standing() == string(record.Rejected):
		return result, fmt.Errorf("%w: %s was %s; add --force to apply it all the same", ErrRefused, rec.Name(), text.Line(sum.Review().String()))
	case !o.Force && sum.Reviewable() && !sum.Accepted():
		return result, fmt.Errorf("%w: %s was not finalized (%s); read `gateloop show %[2]s`, and accept it with `gateloop approve %[2]s --reason TEXT`, or add --force", ErrRefused, rec.Name(), sum.Outcome())
	case !o.Force && !sum.Accepted():
		return result, fmt.Errorf("%w: %s was not finalized (%s); read `gateloop show %[2]s`, and add --force to apply it all the same", ErrRefused, rec.Name(), sum.Outcome())
	case !o.Force && chain.Digest(req.Patch) != sum.PatchSHA256:
		return result, fmt.Errorf("%w: %s is not the patch that the gate judged; add --force to apply it all the same", ErrRefused, record.PatchFile(rec))
	case len(req.Patch) == 0:
		return result, nil
	}
	for _, l := range sum.Sandbox.Leftovers {
		if l.Bundle != "" {
			req.Bundle = rec.Run(l.Directory, l.Bundle)
		}
	}
	if result, err = repo.Apply(ctx, req); errors.Is(err, checkpoint.ErrConflict) {
		return result, fmt.Errorf("%w: %w", ErrRefused, err)
	} else if err != nil {
		return result, err
	}
	if sum.Applied = TheCheckout; o.Branch != "" {
		sum.Applied = "branch " + o.Branch
	}
	return result, trace.WriteFile(rec.Applied(), []byte(sum.Applied))
}

// CommitMessage returns the message for a commit of a run's patch.
func CommitMessage(sum *record.Summary) string {
	const maxSubject = 72
	title, body, _ := strings.Cut(strings.TrimSpace(sum.Task), "\n")
	subject := []rune(text.Line(title))
	if len(subject) > maxSubject {
		subject, body = append(subject[:maxSubject-1], '…'), sum.Task
	}
	if body = strings.TrimSpace(text.Printable(text.Clip(body, 8000))); body != "" {
		body += "\n\n"
	}
	message := fmt.Sprintf("%s\n\n%sGateloop-Run: %s\nGateloop-Decision: %s\n", string(subject), body, sum.TaskID, sum.Outcome())
	if review := sum.Review(); review != nil {
		message += "Gateloop-Review: " + text.Clip(text.Line(review.String()), 500) + "\n"
	}
	return message
}
