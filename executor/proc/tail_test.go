package proc

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTailKeepsBothEndsHoweverItIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		limit := random.IntN(60)
		tail, all := NewTail(limit), ""
		for range random.IntN(12) {
			chunk := make([]byte, random.IntN(50))
			for i := range chunk {
				chunk[i] = byte('a' + random.IntN(26))
			}
			fmt.Fprintf(tail, "%s", chunk)
			all += string(chunk)
		}
		want := all
		if len(all) > limit {
			want = fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", all[:limit/4], len(all)-limit, all[len(all)-(limit-limit/4):])
		}
		if got := tail.String(); got != want || len(tail.head)+len(tail.tail) > 2*limit {
			t.Fatalf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestTailCutsBetweenWords(t *testing.T) {
	tail := NewTail(32)
	fmt.Fprint(tail, "first "+strings.Repeat("s", 100)+" last")
	if got, want := tail.String(), "first\n[… 102 bytes left out …]\nlast"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
