package index

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/trace"
)

const (
	// A segment ends at maxSegmentText bytes of text, or sooner where many cores share allSegmentsText.
	// These bound the memory that indexing takes.
	maxSegmentText  = 16 << 20
	allSegmentsText = 96 << 20
	// textPerWorker is how much there must be to read before one more core is worth one more segment.
	textPerWorker = 512 << 10
	// More than maxSmallSegments segments with under smallSegmentText in use are made into one.
	smallSegmentText = 256 << 10
	maxSmallSegments = 8
	// spareText, and as much again as the tree has, may be kept for other trees.
	spareText = 16 << 20
	// lockWait bounds the wait for another process's indexing; after it, this one does its own.
	lockWait = 2 * time.Minute
)

// cache is the folder of segments. Readers take no lock: segments appear whole, and outlive their removal while mapped.
type cache struct {
	repo     *checkpoint.Repo
	dir      string
	segments []*segment
}

func newCache(repo *checkpoint.Repo) *cache {
	return &cache{repo: repo, dir: filepath.Join(repo.CacheDir, magic)}
}

func (c *cache) index(ctx context.Context, files []checkpoint.File) (*Index, error) {
	c.load()
	ix, missing := assemble(files, c.segments)
	if len(missing) == 0 {
		return ix, nil
	}
	defer c.lock(ctx)()
	known := len(c.segments)
	for _, path := range c.load() {
		_ = os.RemoveAll(path) // damaged, or left by a crash
	}
	if len(c.segments) > known {
		if ix, missing = assemble(files, c.segments); len(missing) == 0 {
			return ix, nil
		}
	}
	sizes, err := c.repo.Sizes(ctx, missing)
	if err != nil || slices.Max(sizes) < 0 { // what a partial clone has not fetched stays unknown
		return ix, err
	}
	if stale := staleParts(ix.parts); len(stale) > 0 {
		for _, p := range stale {
			_ = os.Remove(p.path)
			c.segments = slices.DeleteFunc(c.segments, func(s *segment) bool { return s == p.segment })
		}
		_, missing = assemble(files, c.segments)
		if sizes, err = c.repo.Sizes(ctx, missing); err != nil {
			return nil, err
		}
	}
	if err := c.build(ctx, missing, sizes); err != nil {
		return nil, err
	}
	ix, _ = assemble(files, c.segments)
	return ix, nil
}

// load opens the segments that are not open yet, and returns the paths that hold none.
func (c *cache) load() (unusable []string) {
	entries, _ := os.ReadDir(c.dir)
	for _, e := range entries {
		path := filepath.Join(c.dir, e.Name())
		if slices.ContainsFunc(c.segments, func(s *segment) bool { return s.path == path }) {
			continue
		}
		if e.Type().IsRegular() && filepath.Ext(path) == ".segment" {
			if s, err := openSegment(path); err == nil {
				c.segments = append(c.segments, s)
				continue
			}
		}
		unusable = append(unusable, path)
	}
	return unusable
}

// lock keeps processes from indexing the same blobs at once. It only saves work, so a failure to lock is no error.
func (c *cache) lock(ctx context.Context) (unlock func()) {
	if info, err := os.Lstat(c.dir); err == nil && !info.IsDir() {
		_ = os.Remove(c.dir)
	}
	_ = trace.MakeDir(c.dir)
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(c.dir + ".lock")
	_, _ = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Unlock() }
}

// staleParts picks the segments to drop, so that their number and size stay in proportion to the tree.
func staleParts(parts []part) (stale []part) {
	small, live, size := 0, 0, 0
	for _, p := range parts {
		live, size = live+p.live, size+p.size
		if p.live < smallSegmentText {
			small++
		}
	}
	leastUsedFirst := slices.SortedFunc(slices.Values(parts), func(a, b part) int { return cmp.Compare(a.live*(b.size+1), b.live*(a.size+1)) })
	for _, p := range leastUsedFirst {
		if size > 2*live+spareText || small > maxSmallSegments && p.live < smallSegmentText {
			stale, size = append(stale, p), size-p.size
		}
	}
	return stale
}

// build indexes blobs into new segments, on every core. It leaves out the blobs that are not here.
func (c *cache) build(ctx context.Context, blobs []checkpoint.ID, sizes []int64) error {
	total := 0
	for _, size := range sizes {
		if size <= MaxFileSize {
			total += int(size) + blobSize
		}
	}
	cores := runtime.GOMAXPROCS(0)
	workers := min(cores, total/textPerWorker+1)
	rounds := total/(workers*min(maxSegmentText, allSegmentsText/cores)) + 1
	share := total/(workers*rounds) + 1

	type batch struct{ read, huge []checkpoint.ID }
	batches := make([]batch, workers*rounds)
	taken := 0
	for i, size := range sizes {
		switch b := &batches[min(taken/share, len(batches)-1)]; {
		case size > MaxFileSize:
			b.huge = append(b.huge, blobs[i])
		case size >= 0:
			b.read, taken = append(b.read, blobs[i]), taken+int(size)+blobSize
		}
	}

	built := make([]*segment, len(batches))
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			var b builder
			for i := worker; i < len(batches); i += workers {
				for _, id := range batches[i].huge {
					b.addBlob(keyOf(id), Huge, 0, 0, 0)
				}
				err := c.repo.ReadBlobs(ctx, batches[i].read, 0, func(id checkpoint.ID, data []byte) error {
					b.add(keyOf(id), data)
					return ctx.Err()
				})
				if err != nil {
					return err
				}
				if b.size > 0 {
					built[i] = c.store(b.finish())
				}
			}
			return nil
		})
	}
	err := group.Wait()
	c.segments = append(c.segments, slices.DeleteFunc(built, func(s *segment) bool { return s == nil })...)
	return err
}

// store saves a new segment. Where the cache cannot be written, the segment stays in memory.
func (c *cache) store(data []byte) *segment {
	path := filepath.Join(c.dir, rand.Text()+".segment")
	if trace.WriteFile(path, data) == nil {
		if s, err := openSegment(path); err == nil {
			return s
		}
	}
	s, _ := parseSegment(data) // just built, so whole
	return s
}
