package index

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
)

// maxMessage is the length past which the quoted part of a line is no message.
const maxMessage = 300

// builder gathers blobs into one segment.
type builder struct {
	blobs, regions []byte   // their tables, as stored
	entries        []uint64 // term<<32 | region<<8 | count, in order of region
	spare          []uint64 // for sorting
	size           int      // bytes of text taken in
	region, file   counter
}

// add takes in a blob.
func (b *builder) add(id key, data []byte) {
	content, kind := Decode(data)
	first := len(b.regions) / regionSize
	words := 0
	switch kind {
	case Generated:
		Identifiers(content, func(identifier []byte) { b.file.add(hash(nameSeed, identifier)) })
		b.endRegion(1, 0)
	case Text:
		Regions(content, func(r Region) { words += b.addRegion(r) })
	}
	b.entries = b.file.drain(b.entries, first)
	b.addBlob(id, kind, first, words, len(content))
}

func (b *builder) addRegion(r Region) (words int) {
	count := func(_ []byte, term Term) {
		words++
		b.region.add(term)
	}
	Identifiers(r.Text, func(identifier []byte) {
		if IsPlain(identifier) {
			b.file.add(hash(nameSeed, identifier))
			if 2 <= len(identifier) && len(identifier) <= maxWord {
				count(nil, wordTerm(identifier))
			}
			return
		}
		if class[identifier[0]] != digit {
			b.region.add(hash(nameSeed, identifier))
		}
		split(identifier, count)
	})
	for rest := r.Text; ; {
		quote := bytes.IndexAny(rest, "\"'`")
		if quote < 0 {
			break
		}
		var quoted []byte
		if quoted, rest, _ = bytes.Cut(rest[quote:], []byte("\n")); len(quoted) <= maxMessage {
			Phrases(quoted, func(_ []byte, term Term) { b.region.add(term) })
		}
	}
	for _, def := range r.Defs {
		b.region.add(hash(definitionSeed, def.Name))
		split(def.Name, func(_ []byte, term Term) { b.region.add(term.Defining()) })
	}
	b.endRegion(r.Line, words)
	return words
}

func (b *builder) endRegion(line, words int) {
	b.entries = b.region.drain(b.entries, len(b.regions)/regionSize)
	b.regions = appendUint32s(b.regions, len(b.blobs)/blobSize, line)
	b.regions = binary.LittleEndian.AppendUint16(b.regions, uint16(min(words, math.MaxUint16)))
}

func (b *builder) addBlob(id key, kind Kind, firstRegion, words, size int) {
	b.blobs = appendUint32s(append(b.blobs, id[:]...), int(kind), firstRegion, words, size)
	b.size += size + blobSize
}

// finish returns the segment's bytes and empties the builder.
func (b *builder) finish() []byte {
	b.sortByTerm()
	var terms []byte
	postings := make([]byte, 0, 2*len(b.entries))
	previous := 0
	for i, entry := range b.entries {
		if i == 0 || entry>>32 != b.entries[i-1]>>32 {
			terms = appendUint32s(terms, int(entry>>32), len(postings))
			previous = 0
		}
		region, count := int(entry>>8&0xffffff), entry&0xff
		// Steps are signed: a file's plain names follow its last region, and one may share a term with something in that.
		step := int64(region-previous)<<2 | int64(min(count-1, 3))
		if postings = binary.AppendVarint(postings, step); count > 3 {
			postings = append(postings, byte(count))
		}
		previous = region
	}
	out := make([]byte, 0, headerSize+len(b.blobs)+len(b.regions)+len(terms)+len(postings)+crc32.Size)
	out = appendUint32s(append(out, magic...), len(b.blobs), len(b.regions), len(terms), len(postings))
	for _, table := range [][]byte{b.blobs, b.regions, terms, postings} {
		out = append(out, table...)
	}
	b.blobs, b.regions, b.entries, b.size = b.blobs[:0], b.regions[:0], b.entries[:0], 0
	return appendUint32s(out, int(crc32.ChecksumIEEE(out)))
}

// sortByTerm is a stable radix sort, several times faster than comparing.
func (b *builder) sortByTerm() {
	const bits, mask = 11, 1<<11 - 1
	if cap(b.spare) < len(b.entries) {
		b.spare = make([]uint64, len(b.entries))
	}
	b.spare = b.spare[:len(b.entries)]
	for shift := 32; shift < 64; shift += bits {
		var next [mask + 1]int
		for _, entry := range b.entries {
			next[entry>>shift&mask]++
		}
		total := 0
		for i, n := range next {
			next[i], total = total, total+n
		}
		for _, entry := range b.entries {
			bucket := &next[entry>>shift&mask]
			b.spare[*bucket] = entry
			*bucket++
		}
		b.entries, b.spare = b.spare, b.entries
	}
}

func appendUint32s(out []byte, values ...int) []byte {
	for _, v := range values {
		out = binary.LittleEndian.AppendUint32(out, uint32(v))
	}
	return out
}

// counter counts terms up to 255. It is an open-addressed table, since a map would take most of the indexing time.
type counter struct {
	slots []uint64 // term<<32 | count; 0 is free
	used  []uint32
}

func (c *counter) add(term Term) {
	if 2*len(c.used) >= len(c.slots) {
		c.grow()
	}
	if slot := c.slot(term); *slot&0xff < 0xff {
		*slot = uint64(term)<<32 | (*slot&0xff + 1)
	}
}

// slot returns term's slot, and claims a free one if it has none.
func (c *counter) slot(term Term) *uint64 {
	mask := uint32(len(c.slots) - 1)
	for i := uint32(term) & mask; ; i = (i + 1) & mask {
		if c.slots[i] == 0 {
			c.used = append(c.used, i)
		} else if Term(c.slots[i]>>32) != term {
			continue
		}
		return &c.slots[i]
	}
}

func (c *counter) grow() {
	old := c.drain(nil, 0)
	c.slots = make([]uint64, max(1024, 2*len(c.slots)))
	for _, entry := range old {
		*c.slot(Term(entry >> 32)) = entry
	}
}

// drain moves the counts to entries.
func (c *counter) drain(entries []uint64, region int) []uint64 {
	for _, i := range c.used {
		entries = append(entries, c.slots[i]|uint64(region)<<8)
		c.slots[i] = 0
	}
	c.used = c.used[:0]
	return entries
}
