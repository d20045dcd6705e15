package deps

import (
	"encoding/binary"
	"os"
	"slices"
	"sync"

	"gateloop/trace"
)

// marks is a set of numbers that is kept in a file, which no confined program may write. Only those that are added again stay in it.
type marks struct {
	file string
	old  []uint64 // sorted
	mu   sync.Mutex
	now  []uint64
}

func (m *marks) load(file string) {
	m.file = file
	data, _ := os.ReadFile(file)
	for ; len(data) >= 8; data = data[8:] {
		m.old = append(m.old, binary.LittleEndian.Uint64(data))
	}
}

// has reports whether the file had the mark.
func (m *marks) has(mark uint64) bool {
	_, found := slices.BinarySearch(m.old, mark)
	return found
}

func (m *marks) add(mark uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now = append(m.now, mark)
}

func (m *marks) save() error {
	if slices.Sort(m.now); slices.Equal(m.now, m.old) {
		return nil
	}
	var data []byte
	for _, mark := range m.now {
		data = binary.LittleEndian.AppendUint64(data, mark)
	}
	return trace.WriteFile(m.file, data)
}
