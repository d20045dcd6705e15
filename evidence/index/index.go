// Package index knows which words, names and definitions each part of each text file in a tree holds.
//
// What it learns is stored by blob hash in the repository's cache folder,
// so trees, worktrees and processes share it, and a new tree costs only its new blobs.
// No answer depends on the state of that cache.
package index

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
)

// Index is the terms of one tree. It is safe for concurrent use and needs no closing.
// Files are numbered by their place in Files, and regions through the whole tree in that order.
type Index struct {
	files   []checkpoint.File
	entries []entry // by file
	parts   []part
	regions int
}

// entry is what the index knows of a file.
type entry struct {
	kind        Kind
	part        int32
	stored      int32 // its first region in the part's segment
	firstRegion int32 // in the tree
	words, size int32
	twin        int32 // the next file with the same blob, or none
}

// part is a segment as one tree sees it.
type part struct {
	*segment
	file       []int32 // by blob: the first file that has it, or none
	live, size int     // bytes of text that the tree uses, and that the segment holds
}

const none = -1

// Open returns the index of a tree, and reads the blobs that the cache does not know yet.
func Open(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) (*Index, error) {
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	ix, err := newCache(repo).index(ctx, files)
	if err != nil {
		return nil, fmt.Errorf("index the repository: %w", err)
	}
	return ix, nil
}

// assemble matches files with the segments' blobs, and lists the blobs that none holds.
func assemble(files []checkpoint.File, segments []*segment) (ix *Index, missing []checkpoint.ID) {
	ix = &Index{files: files, entries: make([]entry, len(files))}
	wanted := make(map[key]int32, len(files))
	for i, f := range files {
		ix.entries[i].twin = none
		if !f.Mode.IsRegular() || namedBinary(f.Path) {
			continue
		}
		id := keyOf(f.Blob)
		if twin, ok := wanted[id]; ok {
			ix.entries[i].twin = twin
		}
		wanted[id] = int32(i)
	}
	for _, s := range segments {
		ix.addPart(s, wanted)
	}
	for i := range ix.entries {
		e := &ix.entries[i]
		ix.regions, e.firstRegion = ix.regions+int(e.firstRegion), int32(ix.regions)
	}
	// In the tree's order, which is about the order of git's packs.
	order := make([]int32, 0, len(wanted))
	for _, file := range wanted {
		order = append(order, file)
	}
	slices.Sort(order)
	for _, file := range order {
		missing = append(missing, files[file].Blob)
	}
	return ix, missing
}

// addPart takes from wanted the blobs that s holds. It leaves each file's number of regions in firstRegion.
func (ix *Index) addPart(s *segment, wanted map[key]int32) {
	p := part{segment: s, file: make([]int32, s.blobCount())}
	for i := range p.file {
		b := s.blob(i)
		p.size += b.size
		file, ok := wanted[b.key]
		if !ok {
			p.file[i] = none
			continue
		}
		delete(wanted, b.key)
		p.file[i], p.live = file, p.live+b.size
		for ; file != none; file = ix.entries[file].twin {
			e := &ix.entries[file]
			e.kind, e.part, e.stored, e.firstRegion = b.kind, int32(len(ix.parts)), int32(b.firstRegion), int32(b.regions)
			e.words, e.size = int32(b.words), int32(b.size)
			if b.kind == Text && namedGenerated(ix.files[file].Path) {
				e.kind = Generated
			}
		}
	}
	ix.parts = append(ix.parts, p)
}

// Files returns every file of the tree, read or not, sorted by path. The caller must not change it.
func (ix *Index) Files() []checkpoint.File { return ix.files }

// Find returns the number of the file at path.
func (ix *Index) Find(path string) (file int, ok bool) {
	return slices.BinarySearchFunc(ix.files, path, func(f checkpoint.File, path string) int { return strings.Compare(f.Path, path) })
}

// Kind says how much is known of a file.
func (ix *Index) Kind(file int) Kind { return ix.entries[file].kind }

// Words returns the number of words in a file.
func (ix *Index) Words(file int) int { return int(ix.entries[file].words) }

// Size returns the bytes of text in a file.
func (ix *Index) Size(file int) int { return int(ix.entries[file].size) }

// RegionCount returns the number of regions in the tree.
func (ix *Index) RegionCount() int { return ix.regions }

// RegionsOf returns the numbers of a file's regions: first, and those up to but not including end.
func (ix *Index) RegionsOf(file int) (first, end int) {
	if end = ix.regions; file+1 < len(ix.entries) {
		end = int(ix.entries[file+1].firstRegion)
	}
	return int(ix.entries[file].firstRegion), end
}

// Line returns the first line of a file's region.
func (ix *Index) Line(file, region int) int {
	e := ix.entries[file]
	return ix.parts[e.part].line(region - int(e.firstRegion) + int(e.stored))
}

// A Posting says that a region holds a term.
type Posting struct {
	File, Region int32
	// Count is how often, up to 255, and Words is the region's length.
	Count, Words uint16
}

// Postings appends the postings of a term to list, in no set order.
func (ix *Index) Postings(list []Posting, term Term) []Posting {
	for _, p := range ix.parts {
		p.lookup(term, func(blob, region, words, count int) bool {
			for file := p.file[blob]; file != none; file = ix.entries[file].twin {
				e := &ix.entries[file]
				list = append(list, Posting{file, int32(region) - e.stored + e.firstRegion, uint16(count), uint16(words)})
			}
			return true
		})
	}
	return list
}

// AnyHolds reports whether a file that passes keep holds a term. It stops at the first.
func (ix *Index) AnyHolds(term Term, keep func(file int32) bool) (found bool) {
	for i := 0; i < len(ix.parts) && !found; i++ {
		ix.parts[i].lookup(term, func(blob, _, _, _ int) bool {
			for file := ix.parts[i].file[blob]; file != none && !found; file = ix.entries[file].twin {
				found = keep(file)
			}
			return !found
		})
	}
	return found
}

// Containing returns, sorted by path, the files that hold identifier as a whole word in that letter case, and rarely a few more.
// For "a.b" or "a-b" it returns those that hold both. Generated files count; Binary and Huge ones do not.
func (ix *Index) Containing(identifier string) []checkpoint.File {
	held := make([]int, len(ix.files)) // how many of the parts so far
	parts := 0
	Identifiers([]byte(identifier), func(part []byte) {
		if class[part[0]] == digit {
			return
		}
		for _, p := range ix.Postings(nil, hash(nameSeed, part)) {
			if held[p.File] == parts {
				held[p.File]++
			}
		}
		parts++
	})
	var files []checkpoint.File
	for file, n := range held {
		if n == parts && ix.Kind(file) >= Generated {
			files = append(files, ix.files[file])
		}
	}
	return files
}
