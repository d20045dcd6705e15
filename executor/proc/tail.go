package proc

import (
	"fmt"
	"strings"
	"sync"
)

// Tail is a writer that keeps the first quarter and the last three quarters of a fixed number of bytes.
// It is safe for concurrent use.
type Tail struct {
	mu         sync.Mutex
	limit      int
	head, tail []byte // tail may hold up to twice its share, so that it is seldom moved
	total      int64
}

// NewTail returns a Tail that keeps limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: max(limit, 0)} }

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += int64(len(p))
	n := min(len(p), t.limit/4-len(t.head))
	t.head = append(t.head, p[:n]...)
	share := t.limit - t.limit/4
	rest := p[max(n, len(p)-share):]
	if len(t.tail)+len(rest) > 2*share {
		t.tail = append(t.tail[:0], t.tail[len(t.tail)-(share-len(rest)):]...)
	}
	t.tail = append(t.tail, rest...)
	return len(p), nil
}

// String returns all that was written if it fits the limit. If not, a line stands for the middle.
// The cuts fall between words where they can, so that no piece of a secret is left that masking would miss.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.total <= int64(t.limit) {
		return string(t.head) + string(t.tail)
	}
	const separators, longestWord = " \t\r\n", 512
	head, tail := string(t.head), string(t.tail[len(t.tail)-(t.limit-len(t.head)):])
	if i := strings.LastIndexAny(head, separators); i >= 0 && len(head)-i <= longestWord {
		head = head[:i]
	}
	if i := strings.IndexAny(tail, separators); i >= 0 && i < min(longestWord, len(tail)-1) {
		tail = tail[i+1:]
	}
	omitted := t.total - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", strings.ToValidUTF8(head, ""), omitted, strings.ToValidUTF8(tail, ""))
}
