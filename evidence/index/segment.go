package index

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"runtime"
	"sort"
	"syscall"

	"gateloop/checkpoint"
)

// A segment is an immutable inverted index over some blobs. All numbers are little-endian:
//
//	header    magic, then the length in bytes of each of the four tables
//	blobs     key, kind, first region, words, bytes of text
//	regions   blob, first line, words (16 bits)
//	terms     term, offset into postings; sorted
//	postings  for each term, varints of (step from the last region)<<2 | min(count-1, 3); a count past 3 follows in a byte
//	checksum  CRC-32 of all the above
//
// The tables may lie in mapped memory that lives as long as the segment: use them only through its methods.
type segment struct {
	path                            string
	blobs, regions, terms, postings []byte
}

const (
	// magic names the format and the cache's folder. Change it with any change to terms, regions or kinds.
	magic      = "terms-03"
	headerSize = len(magic) + 4*4
	blobSize   = len(key{}) + 4*4
	regionSize = 4 + 4 + 2
	termSize   = 4 + 4
)

// key is the start of a blob's hash, in hexadecimal: 128 bits.
type key [32]byte

func keyOf(id checkpoint.ID) (k key) {
	copy(k[:], id)
	return k
}

var errDamaged = errors.New("damaged index segment")

// openSegment maps a stored segment.
func openSegment(path string) (*segment, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, errDamaged
	}
	data, err := syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	unmap := func(data []byte) { _ = syscall.Munmap(data) }
	s, err := parseSegment(data)
	if err != nil {
		unmap(data)
		return nil, err
	}
	s.path = path
	runtime.AddCleanup(s, unmap, data)
	return s, nil
}

func parseSegment(data []byte) (*segment, error) {
	end := len(data) - crc32.Size
	if end < headerSize || string(data[:len(magic)]) != magic || int(crc32.ChecksumIEEE(data[:end])) != uint32At(data, end) {
		return nil, errDamaged
	}
	s := new(segment)
	rest := data[headerSize:end]
	for i, table := range []*[]byte{&s.blobs, &s.regions, &s.terms, &s.postings} {
		size := uint32At(data, len(magic)+4*i)
		if size > len(rest) {
			return nil, errDamaged
		}
		*table, rest = rest[:size], rest[size:]
	}
	return s, nil
}

func uint32At(table []byte, offset int) int { return int(binary.LittleEndian.Uint32(table[offset:])) }

// blob is a row of the blobs table.
type blob struct {
	key                               key
	kind                              Kind
	firstRegion, regions, words, size int
}

func (s *segment) blobCount() int { return len(s.blobs) / blobSize }

func (s *segment) blob(i int) blob {
	defer runtime.KeepAlive(s)
	row := s.blobs[i*blobSize:]
	fields := row[len(key{}):]
	b := blob{key: key(row), kind: Kind(uint32At(fields, 0)), firstRegion: uint32At(fields, 4), words: uint32At(fields, 8), size: uint32At(fields, 12)}
	end := len(s.regions) / regionSize
	if len(row) > blobSize {
		end = uint32At(fields, blobSize+4)
	}
	b.regions = end - b.firstRegion
	return b
}

func (s *segment) line(region int) int {
	defer runtime.KeepAlive(s)
	return uint32At(s.regions, region*regionSize+4)
}

// lookup calls visit with each region that holds term.
func (s *segment) lookup(term Term, visit func(blob, region, words, count int) (more bool)) {
	defer runtime.KeepAlive(s)
	n := len(s.terms) / termSize
	i, found := sort.Find(n, func(i int) int { return int(term) - uint32At(s.terms, i*termSize) })
	if !found {
		return
	}
	list := s.postings
	if i+1 < n {
		list = list[:uint32At(s.terms, (i+1)*termSize+4)]
	}
	list = list[uint32At(s.terms, i*termSize+4):]
	for region := 0; len(list) > 0; {
		step, size := binary.Varint(list)
		region += int(step >> 2)
		count := int(step&3) + 1
		if list = list[size:]; count > 3 {
			count, list = int(list[0]), list[1:]
		}
		row := s.regions[region*regionSize:]
		if !visit(uint32At(row, 0), region, int(binary.LittleEndian.Uint16(row[8:])), count) {
			return
		}
	}
}
