package checks

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"gateloop/checkpoint"
)

// maxCompared is the size of the largest rewritten file whose lines are looked at.
const maxCompared = 8 << 20

// Rewrite is a tracked file that a check left with other content. Blob is empty if it removed the file.
type Rewrite struct {
	Path string        `json:"path"`
	Blob checkpoint.ID `json:"blob,omitempty"`
	// Lines counts the lines that came or went.
	Lines int `json:"lines,omitempty"`
	// Text is a digest of the new content without its numbers and hashes, which may differ each time that it is written.
	Text string `json:"text,omitempty"`
}

// Repeats reports whether r does no more than the checks do to the file on the base. edited says that the change has a version of its own.
func (r Rewrite) Repeats(base Rewrite, edited bool) bool {
	if edited {
		return r.Lines <= base.Lines && r.Blob != base.Blob // or the edit is wiped out
	}
	return r.Lines <= base.Lines && r.Text == base.Text
}

var stamps = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-fA-F]*[0-9][0-9a-fA-F]*|\b[a-f]{4,}\b`) })

// noteRewrites lists the tracked files that this check, or the setup before it, left changed.
func (b *testBed) noteRewrites(ctx context.Context, res *result, checkout *checkpoint.CheckTree) error {
	files, err := checkout.Rewritten(ctx)
	if err != nil {
		return err
	}
	for _, f := range files {
		if b.rewrites[f] || slices.Contains(b.env.Respelled, f.Path) {
			continue
		}
		b.rewrites[f] = true
		rewrite := Rewrite{Path: f.Path, Blob: f.Blob}
		now, err := b.contentOf(ctx, f.Blob)
		if err != nil {
			return err
		}
		if len(now) > 0 {
			before, _ := b.repo.ReadFile(ctx, b.tree, f.Path) // what cannot be read differs in every line
			rewrite.Lines, rewrite.Text = differingLines(before, now), fmt.Sprintf("%.8x", sha256.Sum256(stamps().ReplaceAll(now, nil)))
		}
		res.Rewrote = append(res.Rewrote, rewrite)
	}
	return nil
}

// contentOf returns a blob, or nothing if there is none or it is too large.
func (b *testBed) contentOf(ctx context.Context, blob checkpoint.ID) (content []byte, err error) {
	if blob == "" {
		return nil, nil
	}
	err = b.repo.ReadBlobs(ctx, []checkpoint.ID{blob}, maxCompared, func(_ checkpoint.ID, data []byte) error {
		content = bytes.Clone(data)
		return nil
	})
	return content, err
}

func differingLines(before, now []byte) (n int) {
	surplus := map[string]int{}
	for line := range bytes.Lines(before) {
		surplus[string(line)]++
	}
	for line := range bytes.Lines(now) {
		surplus[string(line)]--
	}
	for _, count := range surplus {
		n += max(count, -count)
	}
	return n
}
