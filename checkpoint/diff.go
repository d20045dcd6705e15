package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Status says what happened to a file.
type Status string

// The statuses of a [Change]. A file that became a link, or the reverse, is Modified.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// Lines is a run of lines, counted from 1.
type Lines struct {
	Start int `json:"start"`
	Count int `json:"count"`
}

// Change is the difference in one file between two trees.
type Change struct {
	// Path is the file's new path, or its only one. OldPath is set only when it was Renamed.
	Path    string `json:"path"`
	OldPath string `json:"oldPath,omitempty"`
	Status  Status `json:"status"`
	// Old is empty for an added file, and New for a deleted one.
	Old     ID   `json:"old,omitempty"`
	New     ID   `json:"new,omitempty"`
	OldMode Mode `json:"oldMode,omitempty"`
	NewMode Mode `json:"newMode,omitempty"`
	// Binary says that the content changed and has no lines. The trees' own
	// .gitattributes have no say in it, so they cannot hide a change.
	Binary bool `json:"binary,omitempty"`
	// Size is that of the new blob, in bytes.
	Size int64 `json:"size,omitempty"`
	// Added is counted in the new file and Removed in the old one. A line that
	// only gained or lost a carriage return at its end is in neither.
	Added   []Lines `json:"added,omitempty"`
	Removed []Lines `json:"removed,omitempty"`
	// Endings says that the file's line endings changed: from LF to CRLF, the reverse, or to a mix.
	Endings bool `json:"endings,omitempty"`
}

// diffArgs is shared, so that a patch and its list of changes find the same renames.
func diffArgs(from, to ID, options ...string) []string {
	args := append([]string{"diff-tree", "-r", "-p", "-M", "--full-index", "--no-ext-diff", "--no-textconv"}, options...)
	return append(args, "--end-of-options", string(from), string(to))
}

// Diff lists the changes between two trees, sorted by Path.
func (s *Store) Diff(ctx context.Context, from, to ID) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	if changes, ok := s.listings.diffs.get([2]ID{from, to}); ok {
		return slices.Clone(changes), nil
	}
	var changes []Change
	list := func() error {
		return s.stream(ctx, call{}, func(out io.Reader) (err error) {
			changes, err = parseDiff(bufio.NewReaderSize(out, 64<<10))
			return err
		}, diffArgs(from, to, "--raw", "-z", "--no-abbrev", "-U0")...)
	}
	err := list()
	if died(err) { // any damage in the store has been dropped by now
		err = list()
	}
	if err == nil {
		err = s.measure(ctx, changes)
	}
	if err == nil {
		err = s.discountEndings(ctx, from, to, changes)
	}
	if err != nil {
		return nil, err
	}
	s.listings.diffs.put([2]ID{from, to}, changes)
	s.listings.inferFiles(from, to, changes)
	return slices.Clone(changes), nil
}

// inferFiles lists the tree from by undoing its changes, if to is listed. That spares asking git for the base of a snapshot.
func (l *listings) inferFiles(from, to ID, changes []Change) {
	after, listed := l.files.get(to)
	if _, known := l.files.get(from); known || !listed {
		return
	}
	var gone, back []File
	for _, c := range changes {
		if gone = append(gone, File{Path: c.Path}); c.Old != "" {
			back = append(back, File{cmp.Or(c.OldPath, c.Path), c.Old, c.OldMode})
		}
	}
	l.noteSubmodules(back)
	l.files.put(from, slices.Clip(overlay(after, append(gone, back...))))
}

func (s *Store) measure(ctx context.Context, changes []Change) error {
	var blobs []ID
	var sized []*Change
	for i, c := range changes {
		if c.New != "" && c.NewMode != ModeSubmodule {
			blobs, sized = append(blobs, c.New), append(sized, &changes[i])
		}
	}
	sizes, err := s.Sizes(ctx, blobs)
	for i := 0; err == nil && i < len(sized); i++ {
		sized[i].Size = max(sizes[i], 0)
	}
	return err
}

// maxEndingsSize bounds the files whose line endings are compared.
const maxEndingsSize = 4 << 20

// discountEndings takes out of changes the lines that differ only in their
// ending. That needs a diff of its own: told to ignore endings, newer versions
// of git do not list a file that has no other change.
func (s *Store) discountEndings(ctx context.Context, from, to ID, changes []Change) error {
	var blobs []ID
	var edited []*Change
	for i, c := range changes {
		isEdit := c.OldMode.IsRegular() && c.NewMode.IsRegular() && c.Old != c.New
		if isEdit && !c.Binary && c.Size <= maxEndingsSize {
			blobs, edited = append(blobs, c.Old, c.New), append(edited, &changes[i])
		}
	}
	type endings struct{ lf, crlf bool }
	kinds := map[ID]endings{}
	err := s.ReadBlobs(ctx, blobs, 0, func(id ID, data []byte) error {
		all, crlf := bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r\n"))
		kinds[id] = endings{lf: all > crlf, crlf: crlf > 0}
		return nil
	})
	edited = slices.DeleteFunc(edited, func(c *Change) bool {
		before, after := kinds[c.Old], kinds[c.New]
		toCRLF, toLF := before.lf && after.crlf, before.crlf && after.lf
		return !toCRLF && !toLF
	})
	if err != nil || len(edited) == 0 {
		return err
	}
	return s.stream(ctx, call{}, func(out io.Reader) error {
		hunks, err := parseHunks(bufio.NewReaderSize(out, 64<<10))
		for _, c := range edited {
			h := cmp.Or(hunks[[2]ID{c.Old, c.New}], &Change{})
			c.Endings = kinds[c.Old] != kinds[c.New] || !slices.Equal(c.Added, h.Added)
			c.Added, c.Removed = h.Added, h.Removed
		}
		return err
	}, diffArgs(from, to, "-U0", "--ignore-cr-at-eol")...)
}

// parseDiff reads the raw records of `git diff-tree -z`, and then its hunks.
func parseDiff(in *bufio.Reader) ([]Change, error) {
	field := func() (string, error) {
		s, err := in.ReadString(0)
		return strings.TrimSuffix(s, "\x00"), err
	}
	var changes []Change
	for {
		head, err := field()
		if head == "" && (err == nil || errors.Is(err, io.EOF)) {
			break
		}
		f := strings.Fields(strings.TrimPrefix(head, ":")) // :MODE MODE ID ID STATUS
		if err != nil || len(f) != 5 {
			return nil, errors.Join(fmt.Errorf("unexpected diff record %.80q", head), err)
		}
		c := Change{OldMode: parseMode(f[0]), NewMode: parseMode(f[1]), Old: nonZero(f[2]), New: nonZero(f[3]), Status: Modified}
		switch f[4][0] {
		case 'A':
			c.Status = Added
		case 'D':
			c.Status = Deleted
		case 'R':
			c.Status = Renamed
			c.OldPath, _ = field() // the next read reports a failure
		}
		if c.Path, err = field(); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	hunks, err := parseHunks(in)
	for i := range changes {
		c := &changes[i]
		keys := [][2]ID{{c.Old, c.New}}
		if c.Old != "" && c.New != "" && c.OldMode&^0o777 != c.NewMode&^0o777 {
			keys = [][2]ID{{c.Old, ""}, {"", c.New}} // git shows a change of type as a deletion and an addition
		}
		for _, key := range keys {
			if h := hunks[key]; h != nil {
				c.Binary, c.Added, c.Removed = c.Binary || h.Binary, append(c.Added, h.Added...), append(c.Removed, h.Removed...)
			}
		}
	}
	return changes, err
}

// parseHunks returns the lines that differ between each pair of blobs. Going by
// blobs spares it from unquoting paths.
func parseHunks(in *bufio.Reader) (map[[2]ID]*Change, error) {
	hunks, current := map[[2]ID]*Change{}, &Change{}
	for continued := false; ; {
		line, err := in.ReadSlice('\n')
		switch {
		case continued:
		case bytes.HasPrefix(line, []byte("index ")):
			before, rest, _ := strings.Cut(strings.TrimSpace(string(line[len("index "):])), "..")
			after, _, _ := strings.Cut(rest, " ")
			current = &Change{}
			hunks[[2]ID{nonZero(before), nonZero(after)}] = current
		case bytes.HasPrefix(line, []byte("Binary files ")):
			current.Binary = true
		case bytes.HasPrefix(line, []byte("@@ -")):
			removed, rest, _ := strings.Cut(string(line[len("@@ -"):]), " +")
			added, _, _ := strings.Cut(rest, " ")
			current.Removed, current.Added = appendRange(current.Removed, removed), appendRange(current.Added, added)
		}
		if continued = errors.Is(err, bufio.ErrBufferFull); errors.Is(err, io.EOF) {
			return hunks, nil
		} else if err != nil && !continued {
			return nil, err
		}
	}
}

// appendRange adds a hunk's START[,COUNT], unless it is empty.
func appendRange(lines []Lines, s string) []Lines {
	start, count, hasCount := strings.Cut(s, ",")
	l := Lines{Count: 1}
	if l.Start, _ = strconv.Atoi(start); hasCount {
		l.Count, _ = strconv.Atoi(count)
	}
	if l.Count <= 0 {
		return lines
	}
	return append(lines, l)
}

func nonZero(id string) ID {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return ID(id)
}
