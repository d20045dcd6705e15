// Package pr takes an accepted run to a pull request: a branch, a push, and a request with the evidence in its body.
package pr

import (
	"context"
	"errors"

	"gateloop/checkpoint"
	"gateloop/harness"
)

// Options say where a request goes. The zero value is what most runs need.
type Options struct {
	// Branch holds the work, Base is the branch to merge it into, and Remote where it is pushed.
	Branch, Base, Remote string
	// Forge is "github" or "gitlab", for a host whose name does not tell.
	Forge string
	Draft bool
	// WithExam also brings the examiner's tests that the change passed.
	WithExam bool
	// WithUncommitted lets the branch have those of the user's uncommitted changes that the change cannot be separated from.
	WithUncommitted bool
	// DryRun changes nothing, and needs neither a remote nor a forge.
	DryRun   bool
	Progress harness.Progress
}

// Result is a pull request, or under DryRun the one that would be opened.
type Result struct {
	Title  string `json:"title"`
	Body   string `json:"body"`
	Branch string `json:"branch"`
	// Base and Remote are empty in a dry run that cannot tell them.
	Base   string `json:"base"`
	Remote string `json:"remote"`
	// Commit was pushed. It and URL are empty in a dry run.
	Commit checkpoint.ID `json:"commit,omitempty"`
	URL    string        `json:"url,omitempty"`
	// Updated is true where the request was open already.
	Updated bool `json:"updated,omitempty"`
	// Notes say what the user should know, or has left to do.
	Notes []string `json:"notes,omitempty"`
}

// Open makes or extends the branch of the run id in the repository at dir, pushes it, and opens or updates its request.
// Where the run is not fit to send, the error is an apply.ErrRefused.
func Open(_ context.Context, _, _ string, _ Options) (Result, error) {
	return Result{}, errors.ErrUnsupported
}
