// Package hygiene finds what a change should not carry, whatever its tests say: secrets, conflict markers, stray links and the like.
package hygiene

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/environ"
	"gateloop/internal/secret"
	"gateloop/internal/text"
)

// A Kind is a sort of Fact. The comments say what its Detail holds.
type Kind string

// The kinds.
const (
	Secret       Kind = "secret"        // the rule that matched, never the secret
	LikelySecret Kind = "likely-secret" // the same, for a value in no provider's format
	Generated    Kind = "generated"     // the files that it says it is made from, if any
	Lockfile     Kind = "lockfile"      // the manifest
	Link         Kind = "link"          // the target
	Huge         Kind = "huge"          // what the file takes, such as its size
	Conflict     Kind = "conflict"      // the marker
	Silenced     Kind = "silenced"      // the directive
	Leftover     Kind = "leftover"
	Stray        Kind = "stray"
)

// A Fact is one such thing that the change adds.
type Fact struct {
	Kind   Kind   `json:"kind"`
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Detail string `json:"detail,omitempty"`
}

const (
	// hugeSize is the size in bytes past which a file is huge. For code it is lang.MaxSize, past which no guard can parse it.
	hugeSize = 5 << 20
	// maxRead is the size past which a file is not searched, and so is reported whenever it changes.
	maxRead = delta.MaxTextSize
	// maxSources bounds the files that a generated one is said to be made from.
	maxSources = 5
	maxDetail  = 120
)

// Find returns the facts about d, by file. The credentials in env count as secrets.
func Find(ctx context.Context, repo *checkpoint.Repo, d *delta.Delta, env environ.Changes) (facts []Fact, err error) {
	s := newSearch(d, env)
	for i := range d.Files {
		f := &d.Files[i]
		switch {
		case f.Status == checkpoint.Deleted:
		case f.NewMode == checkpoint.ModeSymlink:
			if l := (links{ctx, repo}); l.leaves(d.New, f.Path) && (f.Old != f.New || !l.leaves(d.Old, f.PathBefore())) {
				facts = append(facts, Fact{Link, f.Path, 0, clip(l.target(f.New))})
			}
		case f.NewMode.IsRegular() && f.Old != f.New:
			huge, err := isHuge(ctx, repo, f)
			if err != nil {
				return nil, err
			}
			if huge {
				facts = append(facts, Fact{Huge, f.Path, 0, fmt.Sprintf("%.1f MiB", float64(f.Size)/(1<<20))})
			} else if f.After.OverLimit && !f.Before.OverLimit {
				facts = append(facts, Fact{Huge, f.Path, 0, "more levels of nesting, or more time, than the parser allows"})
			}
			if f.Size > maxRead {
				continue
			}
			for _, look := range []func(*delta.File) []Fact{s.secrets, s.generated, s.lockfile, s.conflicts, s.silencers} {
				facts = append(facts, look(f)...)
			}
		}
	}
	return facts, d.Err()
}

func isHuge(ctx context.Context, repo *checkpoint.Repo, f *delta.File) (bool, error) {
	limit := int64(hugeSize)
	if registry.HasParser(f.Path) && paths.IsSource(f.Path) {
		limit = lang.MaxSize
	}
	if f.Size <= limit || f.Size > maxRead || f.Old == "" || !f.OldMode.IsRegular() {
		return f.Size > limit, nil
	}
	sizes, err := repo.Sizes(ctx, []checkpoint.ID{f.Old})
	if err != nil {
		return false, fmt.Errorf("measure %s: %w", f.Path, err)
	}
	return sizes[0] <= limit, nil
}

// lockfile finds a lockfile that changes while no manifest that it serves does.
func (s *search) lockfile(f *delta.File) []Fact {
	manifest := paths.ManifestOf(f.Path)
	isEdited := f.Binary || len(f.Added)+len(f.Removed) > 0
	if manifest == "" || !isEdited || paths.IsTestData(f.Path) || paths.IsVendored(f.Path) {
		return nil
	}
	// A workspace's lockfile serves the manifests below it too.
	if slices.ContainsFunc(s.manifests, func(changed string) bool {
		return slices.Contains(slices.Collect(lang.Up(changed)), path.Dir(f.Path))
	}) {
		return nil
	}
	return []Fact{{Lockfile, f.Path, 0, manifest}}
}

func clip(s string) string { return text.Clip(text.Line(s), maxDetail) }

// A search holds what is known of the change as a whole.
type search struct {
	*delta.Delta
	manifests []string
	// removed counts the lines that the change removes anywhere, trimmed: a line that is among them has only moved.
	removed func() map[string]int
	// oldTokens holds the key-like runs of those lines.
	oldTokens func() map[string]bool
	// inputs are the changed files that a generator could read.
	inputs func() []*delta.File
	// environment knows the user's own credentials.
	environment *secret.Masker
}

func newSearch(d *delta.Delta, env environ.Changes) *search {
	s := &search{Delta: d, environment: secret.NewMasker(env.List())}
	for _, f := range d.Files {
		if paths.IsManifest(f.Path) {
			s.manifests = append(s.manifests, f.Path)
		}
	}
	s.removed = sync.OnceValue(func() map[string]int {
		lines := map[string]int{}
		for i := range d.Files {
			for _, line := range d.RemovedLines(&d.Files[i]) {
				lines[strings.TrimSpace(line)]++
			}
		}
		return lines
	})
	s.oldTokens = sync.OnceValue(func() map[string]bool {
		tokens := map[string]bool{}
		for line := range s.removed() {
			for _, token := range keyLike(line) {
				tokens[token] = true
			}
		}
		return tokens
	})
	s.inputs = sync.OnceValue(s.findInputs)
	return s
}
