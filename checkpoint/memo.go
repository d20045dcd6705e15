package checkpoint

import (
	"slices"
	"sync"
)

// memoSize bounds how many answers of each kind are remembered.
const memoSize = 8

// memo remembers the answers most recently used. It serves questions about
// trees, which never change, so nothing in it goes stale.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries []memoEntry[K, V] // the latest comes last
}

type memoEntry[K comparable, V any] struct {
	key   K
	value V
}

func (m *memo[K, V]) get(key K) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, e := range m.entries {
		if e.key == key {
			m.entries = append(slices.Delete(m.entries, i, i+1), e)
			return e.value, true
		}
	}
	return value, false
}

func (m *memo[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = slices.DeleteFunc(m.entries, func(e memoEntry[K, V]) bool { return e.key == key })
	if m.entries = append(m.entries, memoEntry[K, V]{key, value}); len(m.entries) > memoSize {
		m.entries = slices.Delete(m.entries, 0, 1)
	}
}
