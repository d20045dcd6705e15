package index

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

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
	if stale := staleParts(ix.parts); len(stale) > 0 {
		for _, p := range stale {
			_ = os.Remove(p.path)
			c.segments = slices.DeleteFunc(c.segments, func(s *segment) bool { return s == p.segment })
		}
		_, missing = assemble(files, c.segments)
	}
	if err := c.build(ctx, missing); err != nil {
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

// build indexes blobs into new segments, on every core.
func (c *cache) build(ctx context.Context, blobs []checkpoint.ID) error {
	type job struct {
		id   key
		data []byte
		read bool
	}
	var (
		jobs    = make(chan job, 64)
		cores   = runtime.GOMAXPROCS(0)
		full    = min(maxSegmentText, allSegmentsText/cores)
		workers sync.WaitGroup
		adding  sync.Mutex
	)
	store := func(b *builder) {
		s := c.store(b.finish())
		adding.Lock()
		defer adding.Unlock()
		c.segments = append(c.segments, s)
	}
	work := func() {
		var b builder
		for j := range jobs {
			if j.read {
				b.add(j.id, j.data)
			} else {
				b.addBlob(j.id, Huge, len(b.regions)/regionSize, 0, 0)
			}
			if b.size >= full {
				store(&b)
			}
		}
		if b.size > 0 {
			store(&b)
		}
	}
	workers.Go(work)
	started, total := 1, 0
	read := make(map[checkpoint.ID]bool, len(blobs))
	err := c.repo.ReadBlobs(ctx, blobs, MaxFileSize, func(id checkpoint.ID, data []byte) error {
		jobs <- job{keyOf(id), data, true}
		read[id] = true
		if total += len(data); started < cores && total > started*textPerWorker {
			started++
			workers.Go(work)
		}
		return ctx.Err()
	})
	for _, id := range blobs {
		if err == nil && !read[id] {
			jobs <- job{id: keyOf(id)}
		}
	}
	close(jobs)
	workers.Wait()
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
