// Package syntax keeps what is read from source files, by blob hash.
package syntax

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/trace"
)

const (
	// cacheFolder changes whenever a reader or lang.File does.
	cacheFolder = "syntax-8"
	// shardLimit bounds each of the cache's 256 folders. Past it, the older half goes.
	shardLimit = 1000
)

// A Cache parses blobs, and keeps the results in memory and in the repository's cache folder.
// An entry that is damaged, or cannot be written, only costs the parse again. It is safe for concurrent use.
type Cache struct {
	repo  *checkpoint.Repo
	known sync.Map // entry name -> *File
	*decoder
}

// NewCache returns a cache for repo.
func NewCache(repo *checkpoint.Repo) *Cache { return &Cache{repo: repo, decoder: newDecoder()} }

// entryName holds all that a parse depends on: the content, and what the name says of the dialect.
func entryName(f checkpoint.File) string {
	name := string(f.Blob) + path.Ext(f.Path)
	if dialect := registry.Of(f.Path).Syntax.Dialect; dialect != nil {
		name += dialect(f.Path)
	}
	return name
}

func (c *Cache) location(entry string) string {
	return filepath.Join(c.repo.CacheDir, cacheFolder, entry[:2], entry[2:])
}

// Parse returns a File for each of files, in their order. The caller must not change them.
// A link, or a file in no known language, gives an empty File, and one over MaxSize a Broken one.
func (c *Cache) Parse(ctx context.Context, files []checkpoint.File) ([]*lang.File, error) {
	missing := map[checkpoint.ID][]checkpoint.File{}
	var blobs []checkpoint.ID
	for _, f := range files {
		if registry.Of(f.Path).Name != "" && f.Mode.IsRegular() && !c.load(entryName(f)) {
			if missing[f.Blob] == nil {
				blobs = append(blobs, f.Blob)
			}
			missing[f.Blob] = append(missing[f.Blob], f)
		}
	}
	if len(blobs) > 0 {
		var workers errgroup.Group
		workers.SetLimit(runtime.GOMAXPROCS(0))
		err := c.repo.ReadBlobs(ctx, blobs, lang.MaxSize, func(id checkpoint.ID, src []byte) error {
			src = bytes.Clone(src)
			workers.Go(func() error {
				for _, f := range missing[id] {
					c.store(f, src)
				}
				return nil
			})
			return ctx.Err()
		})
		_ = workers.Wait()
		if err != nil {
			return nil, fmt.Errorf("read source files: %w", err)
		}
	}
	parsed := make([]*lang.File, len(files))
	for i, f := range files {
		if language := registry.Of(f.Path).Name; language == "" || !f.Mode.IsRegular() {
			parsed[i] = &lang.File{}
		} else {
			file, _ := c.known.LoadOrStore(entryName(f), &lang.File{Language: language, Broken: true})
			parsed[i] = file.(*lang.File)
		}
	}
	return parsed, nil
}

func (c *Cache) load(entry string) bool {
	if _, ok := c.known.Load(entry); ok {
		return true
	}
	data, _ := os.ReadFile(c.location(entry))
	file, ok := c.decode(data)
	if ok {
		c.known.Store(entry, file)
	}
	return ok
}

func (c *Cache) store(f checkpoint.File, src []byte) {
	entry := entryName(f)
	if _, ok := c.known.Load(entry); ok {
		return
	}
	data := encode(registry.Of(f.Path).Parse(f.Path, src))
	file, _ := c.decode(data) // This copy has its own small strings, and does not keep the whole source in memory.
	c.known.Store(entry, file)
	if location := c.location(entry); trace.WriteFile(location, data) == nil && strings.HasPrefix(entry[2:], "00") {
		prune(filepath.Dir(location)) // One write in 256 pays for the listing.
	}
}

func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	if len(entries) <= shardLimit {
		return
	}
	written := make(map[string]time.Time, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			written[entry.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return written[a.Name()].Compare(written[b.Name()]) })
	for _, entry := range entries[:len(entries)-shardLimit/2] {
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
}
