package text

import "testing"

func TestForeignTextStaysText(t *testing.T) {
	for _, c := range [][2]string{
		{Printable("a\x1b[2Jb\rc\u202e\r\n\td"), "a\\x1b[2Jb\\rc\\u202e\n\td"},
		{Line(" a\n::error::b\t"), "a ::error::b"},
		{Markdown("- <b>|[x](y)\n# `z`"), "\\- \\<b\\>\\|\\[x\\](y) \\# \\`z\\`"},
		{Fence("go", "a\n````\nb\n"), "`````go\na\n````\nb\n`````\n"},
		{Clip("ééééééé", 6), "é […] é"},
		{Clip("first\nsecond\nthird\nlast.", 16), "first\n[…]\nlast."},
		{Nearest("max_lops", []string{"model", "max_loops"}), "max_loops"},
		{Nearest("banana", []string{"model", "max_loops"}), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
