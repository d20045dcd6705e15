package record

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"gateloop/trace"
)

// Wherever a reader's window ends, going on from there yields each line once.
func TestJournalIsReadInWholeLines(t *testing.T) {
	rec := trace.NewStore(t.TempDir()).Record("run")
	if err := trace.MakeDir(rec.Run()); err != nil {
		t.Fatal(err)
	}
	j, err := OpenJournal(rec)
	if err != nil {
		t.Fatal(err)
	}
	j.Add(1, "stage", "working", false)
	j.Add(1, "output", "one\ttab\r\n\x1b[2Jtwo\n", true)
	j.Close()
	j.Add(2, "stage", "after the seal", false)
	data, _ := os.ReadFile(JournalFile(rec))
	size := int64(len(data))
	for cut := range size {
		head := ReadJournal(bytes.NewReader(data), 0, cut)
		var got []string
		for _, line := range slices.Concat(head.Lines, ReadJournal(bytes.NewReader(data), head.To, size).Lines) {
			got = append(got, line.Kind+" "+line.Text)
		}
		if want := []string{"stage working", "output one\ttab", `output \x1b[2Jtwo`}; !slices.Equal(got, want) {
			t.Fatalf("cut at %d: %q", cut, got)
		}
	}
}

func FuzzReadJournal(f *testing.F) {
	f.Add("a\t1\tstage\tb\nc\t2\toutput\td\ne", int16(3), int16(40))
	f.Fuzz(func(t *testing.T, data string, from, to int16) {
		e := ReadJournal(strings.NewReader(data), int64(from), int64(to))
		if len(e.Lines) > 0 && (data[e.To-1] != '\n' || e.From > 0 && data[e.From-1] != '\n') {
			t.Errorf("%d to %d is not whole lines", e.From, e.To)
		}
	})
}
