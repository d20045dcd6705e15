package checkpoint

import (
	"bufio"
	"bytes"
	"slices"
	"testing"
)

// The parsers of git's output and objects never panic, and keep their promises, on any input.
func FuzzParsers(f *testing.F) {
	f.Add([]byte(":100644 100644 a b R90\x00x\x00y\x00\x00diff --git a/x /y b/x /y\nindex a..b 100644\n@@ -1,2 +3 @@\n"))
	f.Add([]byte("100644 a\x0001234567890123456789"))
	f.Add([]byte("H 100644 abc 0\ta\x00  ctime: 1:2\n  size: 3\tflags: 0\n"))
	f.Add([]byte("H 100644 abc 0\tb/c\x00H 100644 abc 0\ta\x00"))
	f.Add([]byte("filter.a.clean\ncat\x00remote.o.promisor\x00"))
	f.Add([]byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		changes, _ := parseDiff(bufio.NewReaderSize(bytes.NewReader(data), 64))
		for _, c := range changes {
			if slices.ContainsFunc(slices.Concat(c.Added, c.Removed), func(l Lines) bool { return l.Count <= 0 }) {
				t.Errorf("an empty range in %+v", c)
			}
		}
		if entries, _ := parseTree(data, 20); !slices.IsSortedFunc(entries, byPath) {
			t.Errorf("unsorted tree %v", entries)
		}
		if p, ok := parsePointer(data); ok && !validPath(p.oid) {
			t.Errorf("pointer to %q", p.oid)
		}
		if x := parseListing(data, nil); len(x.files) != len(x.stats) || !slices.IsSortedFunc(x.files, byPath) {
			t.Errorf("uneven or unsorted index %v", x.files)
		}
		equal(t, "lines", bytes.Count(quoteHeaders(data), []byte("\n")), bytes.Count(data, []byte("\n")))
	})
}

// No value of the user's can add a line to the config of a private git directory.
func FuzzConfig(f *testing.F) {
	f.Add([]byte("filter.a \"b.clean\ncat\n[core]\x00remote.o.promisor\x00remote.o.url\nhttps://u:p@example.com/\x00user.name\na\\\x00"))
	f.Fuzz(func(t *testing.T, listed []byte) {
		if bytes.Contains(listed, []byte("attributesfile")) {
			t.Skip() // it would be read
		}
		c := parseConfig(listed, "/nowhere", "/nowhere/.git")
		equal(t, "lines", bytes.Count(formatConfig(c.private), []byte("\n")), 2*len(c.private))
	})
}
