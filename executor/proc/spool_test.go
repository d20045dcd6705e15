package proc

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSpoolIsARegularFileAndLosesNothing(t *testing.T) {
	var want strings.Builder
	for i := 1; i <= 500_000; i++ {
		fmt.Fprintln(&want, i)
	}
	_, out := run(t, Spec{Argv: sh("test -f /dev/stdout && seq -f %.0f 500000 && echo end >> /dev/stdout"), Spool: true, Confine: &Policy{}})
	if out != want.String()+"end\n" {
		t.Errorf("got %d bytes, want %d", len(out), want.Len()+4)
	}
}

func TestSpoolStartsOverWhenTruncated(t *testing.T) {
	file, err := os.OpenFile(t.TempDir()+"/spool", os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := spoolReader{file: file, buf: make([]byte, 1024)}
	for _, text := range []string{"first\n", "a longer second\n", "short\n"} {
		if err := file.Truncate(0); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(file, text)
		if got := string(reader.next()) + string(reader.next()); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}
