package record

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/trace"
)

// TheCheckout is the target of a delivery with no branch.
const TheCheckout = "the checkout"

// Delivery is one time that a run's result was brought to the checkout or to a branch.
type Delivery struct {
	// Branch is empty for the checkout. Commit is where the delivery left the branch.
	Branch string        `json:"branch,omitempty"`
	Commit checkpoint.ID `json:"commit,omitempty"`
	// Tree was the run's result, and Replies how many it had had.
	Tree    checkpoint.ID `json:"tree"`
	Replies int           `json:"replies,omitempty"`
	// Exam has the files of the examiner's that came with it.
	Exam []checkpoint.File `json:"exam,omitempty"`
	// Remote is where the branch was pushed then, and URL the address of its pull request.
	Remote string `json:"remote,omitempty"`
	URL    string `json:"url,omitempty"`
	// At is zero where the note is a plain line, which also lacks the commit.
	At time.Time `json:"at,omitzero"`
}

// Target returns "the checkout" or "branch NAME".
func (d Delivery) Target() string {
	if d.Branch == "" {
		return TheCheckout
	}
	return "branch " + d.Branch
}

// appliedFile is the note at [trace.Record.Applied].
type appliedFile struct {
	SchemaVersion int        `json:"schemaVersion"`
	Deliveries    []Delivery `json:"deliveries"`
}

// ReadDeliveries returns a run's deliveries, oldest first. tree is its result, which is what a note of one plain line speaks of.
func ReadDeliveries(r trace.Record, tree checkpoint.ID) []Delivery {
	note, _ := os.ReadFile(r.Applied()) // without it, all of the patch is new to every target
	line := strings.TrimSpace(string(note))
	if branch, ok := strings.CutPrefix(line, "branch "); ok {
		return []Delivery{{Branch: branch, Tree: tree}}
	} else if line == TheCheckout {
		return []Delivery{{Tree: tree}}
	}
	var file appliedFile
	if json.Unmarshal(note, &file) != nil {
		return nil
	}
	return slices.DeleteFunc(file.Deliveries, func(d Delivery) bool { return !d.Tree.Valid() || d.Commit != "" && !d.Commit.Valid() })
}

// HoldersOf returns the targets whose latest delivery was of tree.
func HoldersOf(all []Delivery, tree checkpoint.ID) (targets []string) {
	for _, d := range all {
		if targets = slices.DeleteFunc(targets, func(t string) bool { return t == d.Target() }); d.Tree == tree {
			targets = append(targets, d.Target())
		}
	}
	return targets
}

// ReadApplied fills in what is kept beside the summary of where its patch has gone.
func (s *Summary) ReadApplied(r trace.Record) {
	s.Deliveries = ReadDeliveries(r, s.Tree)
	s.Applied = strings.Join(HoldersOf(s.Deliveries, s.Tree), " and ")
}

// InCheckout reports whether the run's result, as it is now, has been applied to the checkout.
func (s *Summary) InCheckout() bool {
	return slices.Contains(HoldersOf(s.Deliveries, s.Tree), TheCheckout)
}

// Delivered notes that the run's result has gone where d says. If the target's latest delivery was of the same, d takes its place.
func (s *Summary) Delivered(r trace.Record, d Delivery) error {
	d.Tree, d.Replies, d.At = s.Tree, len(s.Heard()), time.Now().UTC()
	all := ReadDeliveries(r, s.Tree)
	for i, old := range slices.Backward(all) {
		if old.Branch != d.Branch {
			continue
		}
		if old.Tree == d.Tree && old.Commit == d.Commit {
			d, all = d.over(old), slices.Delete(all, i, i+1)
		}
		break
	}
	defer s.ReadApplied(r)
	return trace.WriteJSON(r.Applied(), appliedFile{trace.SchemaVersion, append(all, d)})
}

// over returns d with what only old, a delivery of the same, says.
func (d Delivery) over(old Delivery) Delivery {
	if len(d.Exam) == 0 {
		d.Exam = old.Exam
	}
	if d.Remote == "" {
		d.Remote = old.Remote
	}
	if d.URL == "" && d.Remote == old.Remote {
		d.URL = old.URL
	}
	return d
}

// DeliveredPatchFile returns the path of the patch that leads from BaseTree to a tree that was delivered before the run went on.
func (s *Summary) DeliveredPatchFile(r trace.Record, tree checkpoint.ID) string {
	for _, it := range s.Iterations {
		if it.Tree == tree {
			return r.Iteration(it.Iteration, "diff.patch")
		}
	}
	return r.Run("delivered", string(tree)+".patch")
}

// Reopened is called when a run that had ended goes on, before its patch changes. It keeps what is needed to tell later what is new.
func (s *Summary) Reopened(r trace.Record) error {
	s.Applied = ""
	all := ReadDeliveries(r, s.Tree)
	if !slices.ContainsFunc(all, func(d Delivery) bool { return d.Tree == s.Tree }) {
		return nil
	}
	kept := s.DeliveredPatchFile(r, s.Tree)
	if _, err := os.Stat(kept); errors.Is(err, fs.ErrNotExist) { // the gate never saw that tree
		patch, err := os.ReadFile(PatchFile(r))
		if err == nil {
			err = trace.WriteFile(kept, patch)
		}
		if err != nil {
			return err
		}
	}
	return trace.WriteJSON(r.Applied(), appliedFile{trace.SchemaVersion, all}) // a plain line does not name its tree
}
