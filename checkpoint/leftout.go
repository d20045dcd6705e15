package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sys/unix"

	"gateloop/internal/text"
)

// LeftOut is something on disk that a snapshot could not take.
type LeftOut struct {
	Path string `json:"path"`
	// Reason completes a sentence that starts with "it".
	Reason string `json:"reason"`
	// Tracked says that git tracks the path, so that the snapshot lacks a change to the project's own files.
	Tracked bool `json:"tracked,omitempty"`
}

// Limits on what one snapshot takes of the files that are new, or have more than doubled in size, and of the large ones that an agent edits.
// A forgotten dump or log would otherwise be copied into every tree, and held in memory as a patch.
const (
	maxNewFile  = 100 << 20
	maxNewBytes = 128 << 20 // in all
	smallFile   = 64 << 10  // up to this size a file is always taken
)

// Limits on a new path, which must fit below the folder of any checkout, and in any git.
const (
	maxPathBytes = unix.PathMax * 3 / 4
	maxPathDepth = 256
)

const (
	reasonSpecial    = "is a pipe, a socket or a device"
	reasonUnreadable = "cannot be read"
	reasonChanging   = "keeps changing"
	reasonLongPath   = "has a path that is too long or too deep"
	reasonName       = "has a name that git refuses"
)

var (
	reasonHuge    = fmt.Sprintf("is larger than %d MiB", maxNewFile>>20)
	reasonTooMany = fmt.Sprintf("would take the new content past %d MiB in all", maxNewBytes>>20)
	reasonRules   = fmt.Sprintf("has more rules than git can match in good time (%d new ones, or %d MiB)", maxNewRules, maxRuleFile>>20)
)

// LeftOut returns what [Repo.Snapshot] could not take, if tree is its last result.
func (r *Repo) LeftOut(tree ID) []LeftOut {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil || r.last.tree != tree {
		return nil
	}
	return r.last.leftOut
}

// LeftOut returns what the last [Worktree.Snapshot] could not take.
func (w *Worktree) LeftOut() []LeftOut {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil {
		return nil
	}
	return w.last.leftOut
}

// DescribeLeftOut returns a sentence for each reason among the list's tracked paths, or among its new ones.
func DescribeLeftOut(list []LeftOut, tracked bool) (sentences []string) {
	paths := map[string][]string{}
	for _, l := range list {
		if l.Tracked == tracked {
			paths[l.Reason] = append(paths[l.Reason], text.Clip(text.Line(l.Path), 200))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(paths)) {
		sentences = append(sentences, fmt.Sprintf("Left out, as it %s: %s.", reason, text.Few(paths[reason])))
	}
	return sentences
}

// gitsOwnNames match what git takes for .git, and for .gitmodules, as Windows or macOS would read the name.
var gitsOwnNames = sync.OnceValues(func() (dotGit, modules *regexp.Regexp) {
	return regexp.MustCompile(`(?i)(^|\\)(\.git|git~1)[. ]*($|[:\\])`), regexp.MustCompile(`(?i)(^|\\)(\.gitmodules|gitmod~[1-4])[. ]*($|:)`)
})

// whyUnstorable returns why no tree can hold a new path, or "". Git would refuse a whole patch for one such name.
func (c *capture) whyUnstorable(s stray) string {
	if s.mode == modeLocked {
		return reasonUnreadable
	}
	if len(s.path) > maxPathBytes || len(c.dir+s.path+"//.gitattributes") >= unix.PathMax || strings.Count(s.path, "/") >= maxPathDepth {
		return reasonLongPath
	}
	name := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) { // which macOS passes over
			return -1
		}
		return unicode.ToLower(r)
	}, path.Base(s.path))
	if !strings.Contains(name, "git") {
		return ""
	}
	if dotGit, modules := gitsOwnNames(); dotGit.MatchString(name) || s.mode == ModeSymlink && modules.MatchString(name) {
		return reasonName
	}
	return ""
}

// limitGrowth leaves out the edits that are past the limits.
func (c *capture) limitGrowth(ctx context.Context, edits []*edit) error {
	// A patch takes several times a file's size in memory, however little of an agent's file has changed.
	wasAsLarge := func(e *edit) bool { return e.size <= 2*e.oldSize }
	grew := func(e *edit) bool { return e.size > smallFile && !wasAsLarge(e) }
	counts := func(e *edit) bool { return grew(e) || c.own && e.size > maxComparedSize }
	var large []*edit
	var total int64
	for _, e := range edits {
		if _, excessive := c.earlierRules(ctx, e.path); excessive && e.size <= maxNewFile {
			e.leftOut = reasonRules
		} else if counts(e) {
			large, total = append(large, e), total+e.size
		}
	}
	if total <= maxNewFile {
		return nil
	}
	if err := c.repo.measureOld(ctx, large); err != nil {
		return err
	}
	// Of an agent's files the smallest come first. Of the user's the oldest do, so that a new one never pushes out one that the base has.
	slices.SortFunc(large, func(a, b *edit) int {
		if c.own {
			return cmp.Or(cmp.Compare(a.size, b.size), strings.Compare(a.path, b.path))
		}
		return cmp.Or(cmp.Compare(a.stat.ctime, b.stat.ctime), cmp.Compare(a.stat.ctimeNano, b.stat.ctimeNano), strings.Compare(a.path, b.path))
	})
	room := int64(maxNewBytes)
	for _, e := range large {
		reason := &e.leftOut // without reading it
		if wasAsLarge(e) {
			reason = &e.ifChanged
		}
		switch {
		case !counts(e):
		case e.size > maxNewFile:
			*reason = reasonHuge
		case e.size > room:
			*reason = reasonTooMany
		default:
			room -= e.size
		}
	}
	return nil
}

// measureOld finds the earlier size of tracked files by their blobs, as an index need not know it.
func (s *Store) measureOld(ctx context.Context, edits []*edit) error {
	tracked := slices.DeleteFunc(slices.Clone(edits), func(e *edit) bool { return !e.old.Mode.IsRegular() })
	blobs := make([]ID, len(tracked))
	for i, e := range tracked {
		blobs[i] = e.old.Blob
	}
	sizes, err := s.Sizes(ctx, blobs)
	if err != nil {
		return err
	}
	for i, e := range tracked {
		if e.oldSize = max(e.oldSize, sizes[i]); sizes[i] <= maxPointerSize {
			data, _ := s.ReadBlob(ctx, e.old.Blob) // what cannot be read is no pointer
			if p, ok := parsePointer(data); ok {
				e.oldSize = p.size
			}
		}
	}
	return nil
}
