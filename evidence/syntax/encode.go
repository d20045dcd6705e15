package syntax

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"sync"

	"gateloop/evidence/lang"
)

// headerSize covers an entry's checksum, and the length of its preamble.
const headerSize = 8

// encode returns a header and a gob stream of two Files. The first is empty: it is the preamble that describes the types.
func encode(file *lang.File) []byte {
	data := bytes.NewBuffer(make([]byte, headerSize))
	stream := gob.NewEncoder(data)
	_ = stream.Encode(lang.File{}) // A File is plain data.
	preambleSize := data.Len() - headerSize
	_ = stream.Encode(file)
	out := data.Bytes()
	binary.BigEndian.PutUint32(out[4:], uint32(preambleSize))
	binary.BigEndian.PutUint32(out, crc32.ChecksumIEEE(out[4:]))
	return out
}

// A decoder reads many entries. Gob takes longer to learn the types than to read a File, so it is shown each preamble once.
// Preambles differ, as each process numbers the types in the order in which it meets them.
type decoder struct {
	mu         sync.Mutex
	input      bytes.Reader
	byPreamble map[string]*gob.Decoder
}

// decode reports false for anything but the whole output of encode.
func (d *decoder) decode(data []byte) (*lang.File, bool) {
	if len(data) < headerSize || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return nil, false
	}
	end := min(headerSize+int(binary.BigEndian.Uint32(data[4:])), len(data))
	preamble, file := data[headerSize:end], new(lang.File)
	d.mu.Lock()
	defer d.mu.Unlock()
	stream := d.byPreamble[string(preamble)]
	if stream == nil {
		d.input.Reset(preamble)
		if stream = gob.NewDecoder(&d.input); stream.Decode(file) != nil {
			return nil, false
		}
		d.byPreamble[string(preamble)] = stream
	}
	d.input.Reset(data[end:])
	return file, stream.Decode(file) == nil
}

func newDecoder() *decoder { return &decoder{byPreamble: map[string]*gob.Decoder{}} }
