// Package fleet runs a batch on other machines. It holds both ends: what is submitted, and what a worker does with it.
//
// An engine carries orders one way and receipts the other. Code, patches and records travel through a git remote,
// where each order has one ref: the first attempt to create it has made the result.
package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/trace/chain"
)

// RefPrefix starts the name of every result's ref.
const RefPrefix = "refs/gateloop/results/"

// Limits on what travels.
const (
	maxOrder  = 1 << 20
	maxFile   = 32 << 20
	maxRecord = 256 << 20
)

// ErrRefused is in the error of an order that no other attempt would fare better with.
var ErrRefused = errors.New("the worker refuses the task")

// Work is what decides a task's result.
type Work struct {
	// Remote is the repository's address, as [Address] spells it.
	Remote string        `json:"remote"`
	Commit checkpoint.ID `json:"commit"`
	// Sub is the folder that was named as REPO. It and the job's paths start at the repository's root.
	Sub string      `json:"sub,omitempty"`
	Job harness.Job `json:"job"`
}

// key is the same for the same work, whoever submits it and when.
func (w Work) key() string {
	data, _ := json.Marshal(w) // these types always encode
	return w.Job.ID + "-" + chain.Digest(data)[:16]
}

// Order is one task for a worker.
type Order struct {
	Work
	// Key names the work, and Round counts how often it has been asked for anew.
	Key   string `json:"key"`
	Round int    `json:"round"`
	// Budget is what the batch had left.
	Budget config.Options `json:"budget,omitzero"`
}

// Name identifies the order, in the engine and on the remote.
func (o Order) Name() string { return fmt.Sprintf("%s-%d", o.Key, o.Round) }

// Ref is where the order's result is.
func (o Order) Ref() string { return RefPrefix + o.Name() }

// Receipt says that an order has its result.
type Receipt struct {
	Commit checkpoint.ID `json:"commit"`
}

// Address returns what is the same in every spelling of a remote's URL: host and path, with no scheme, user or password.
func Address(remote string) string {
	host, file := "", remote
	if u, err := url.Parse(remote); err == nil && strings.Contains(remote, "://") {
		host, file = u.Hostname(), u.Path
	} else if before, after, ok := strings.Cut(remote, ":"); ok && !strings.Contains(before, "/") {
		host, file = before[strings.LastIndex(before, "@")+1:], after
	}
	file = strings.TrimSuffix(strings.TrimSuffix(path.Clean("/"+file), "/.git"), ".git")
	return strings.ToLower(host) + file
}
