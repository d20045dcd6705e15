package runs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"gateloop/harness/record"
	"gateloop/trace"
)

// Inbox is a folder through which replies reach a live run. It is there only while the run will look into it again.
// Like a request to stop, it lies beside the run's lock.
type Inbox string

// InboxOf returns a run's inbox.
func InboxOf(r trace.Record) Inbox { return Inbox(filepath.Join(r.Dir, "locks", r.ID+".replies")) }

// Open makes the inbox. What a crash left in it stays.
func (in Inbox) Open() error { return trace.MakeDir(string(in)) }

// Post leaves a reply, and reports whether the inbox was open.
func (in Inbox) Post(reply record.Reply) (bool, error) {
	name := fmt.Sprintf("%020d-%s.json", reply.At.UnixNano(), rand.Text())
	draft := string(in) + "." + name
	if err := trace.WriteJSON(draft, reply); err != nil {
		return false, err
	}
	defer os.Remove(draft)
	err := os.Rename(draft, filepath.Join(string(in), name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Posted returns the replies that the run has yet to take, oldest first.
func (in Inbox) Posted() (replies []record.Reply) {
	for _, reply := range in.files() {
		if reply.Text != "" {
			replies = append(replies, reply)
		}
	}
	return replies
}

// Take gives each reply to keep, oldest first, and then removes it. After a crash, keep may get one again.
func (in Inbox) Take(keep func(record.Reply) error) error {
	for file, reply := range in.files() {
		if reply.Text != "" {
			if err := keep(reply); err != nil {
				return err
			}
		}
		if err := os.RemoveAll(file); err != nil {
			return err
		}
	}
	return nil
}

// files yields each file with its reply, which is empty unless Post wrote the file.
func (in Inbox) files() iter.Seq2[string, record.Reply] {
	return func(yield func(string, record.Reply) bool) {
		entries, _ := os.ReadDir(string(in)) // a closed inbox holds nothing
		for _, e := range entries {
			var r record.Reply
			file := filepath.Join(string(in), e.Name())
			if _ = trace.ReadJSON(file, &r); !yield(file, record.Reply{Text: r.Text, By: r.By, At: r.At, KeepsExam: r.KeepsExam}) {
				return
			}
		}
	}
}

// Close takes the replies as Take does, until none is left and no more can come.
func (in Inbox) Close(keep func(record.Reply) error) error {
	for {
		if err := in.Take(keep); err != nil {
			return err
		}
		if err := os.Remove(string(in)); !errors.Is(err, fs.ErrExist) { // which is what a folder with something in it gives
			return nil
		}
	}
}
