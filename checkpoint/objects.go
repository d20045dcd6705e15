package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
)

// maxAskedSingly is the number of blobs beyond which a process of their own, which is asked for all at once, pays for its start.
const maxAskedSingly = 16

var errMissingObject = errors.New("is not in the repository")

// objectReader reads single objects from one long-lived `git cat-file`.
type objectReader struct {
	mu      sync.Mutex
	batch   *proc.Pipe
	replies *bufio.Reader
}

func (o *objectReader) close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stop()
}

func (o *objectReader) stop() error {
	batch := o.batch
	if o.batch = nil; batch == nil {
		return nil
	}
	return batch.Close()
}

// read returns an object's kind and content.
func (s *Store) read(ctx context.Context, id ID) (kind string, data []byte, err error) {
	if !id.Valid() {
		return "", nil, id.invalid()
	}
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	if info, err := os.Lstat(s.objectPath(id)); err == nil {
		s.sound(id, info) // a damaged copy would hide the user's
	}
	o := &s.objects
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.batch == nil {
		if o.batch, err = proc.Start(context.WithoutCancel(ctx), s.spec(call{}, "cat-file", "--batch")); err != nil {
			return "", nil, err
		}
		o.replies = bufio.NewReaderSize(o.batch.Out, 64<<10)
	}
	if _, err = io.WriteString(o.batch.In, string(id)+"\n"); err == nil {
		kind, data, err = readReply(o.replies)
	}
	if err != nil && !errors.Is(err, errMissingObject) {
		err = fmt.Errorf("read object %s: %w", id.Short(), errors.Join(err, o.stop()))
	}
	return kind, data, err
}

// readHeader reads the line that `git cat-file` prints about an object.
func readHeader(replies *bufio.Reader) (kind string, size int64, err error) {
	line, err := replies.ReadString('\n')
	if err != nil {
		return "", 0, err
	}
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return "", 0, fmt.Errorf("object %.12s %w", line, errMissingObject)
	}
	size, err = strconv.ParseInt(fields[2], 10, 64)
	return fields[1], size, err
}

func readReply(replies *bufio.Reader) (kind string, data []byte, err error) {
	kind, size, err := readHeader(replies)
	if err != nil {
		return "", nil, err
	}
	data = make([]byte, size+1) // and a newline
	_, err = io.ReadFull(replies, data)
	return kind, data[:size:size], err
}

// ReadBlob returns a blob's content.
func (s *Store) ReadBlob(ctx context.Context, id ID) ([]byte, error) {
	kind, data, err := s.read(ctx, id)
	if err == nil && kind != "blob" {
		return nil, fmt.Errorf("object %s is a %s, not a file", id.Short(), kind)
	}
	return data, err
}

// ReadBlobs calls use for each blob, in order and one at a time; use may keep
// the content. It skips submodules, blobs larger than maxSize (unless that is
// 0), and those that a partial clone has not fetched.
func (s *Store) ReadBlobs(ctx context.Context, ids []ID, maxSize int64, use func(ID, []byte) error) error {
	wanted := slices.DeleteFunc(slices.Clone(ids), s.listings.isSubmodule)
	if i := slices.IndexFunc(wanted, func(id ID) bool { return !id.Valid() }); i >= 0 {
		return wanted[i].invalid()
	}
	if maxSize > 0 || s.config.partial() {
		sizes, err := s.Sizes(ctx, wanted)
		if err != nil {
			return err
		}
		all := wanted
		wanted = nil
		for i, size := range sizes {
			if tooLarge, unfetched := maxSize > 0 && size > maxSize, size < 0 && s.config.partial(); !tooLarge && !unfetched {
				wanted = append(wanted, all[i])
			}
		}
	}
	each := func(next func(ID) (string, []byte, error)) error {
		for _, id := range wanted {
			_, data, err := next(id)
			if err == nil {
				err = use(id, data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if len(wanted) <= maxAskedSingly {
		return each(func(id ID) (string, []byte, error) { return s.read(ctx, id) })
	}
	return s.stream(ctx, call{stdin: gitcmd.Terminated(wanted, '\n'), offline: true}, func(out io.Reader) error {
		replies := bufio.NewReaderSize(out, 64<<10)
		return each(func(ID) (string, []byte, error) { return readReply(replies) })
	}, "cat-file", "--batch", "--buffer")
}

// Sizes returns the size of each blob, or -1 for one that is not here, such as
// a submodule's commit or what a partial clone left on the server.
func (s *Store) Sizes(ctx context.Context, ids []ID) ([]int64, error) {
	sizes := slices.Repeat([]int64{-1}, len(ids))
	var asked []ID
	var at []int
	for i, id := range ids {
		if !id.Valid() {
			return nil, id.invalid()
		} else if !s.listings.isSubmodule(id) {
			asked, at = append(asked, id), append(at, i)
		}
	}
	if len(asked) == 0 {
		return sizes, nil
	}
	return sizes, s.stream(ctx, call{stdin: gitcmd.Terminated(asked, '\n'), offline: true}, func(out io.Reader) error {
		replies := bufio.NewReader(out)
		for _, i := range at {
			_, size, err := readHeader(replies)
			if err == nil {
				sizes[i] = size
			} else if !errors.Is(err, errMissingObject) {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch-check", "--buffer")
}
