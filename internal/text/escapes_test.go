package text

import "testing"

func TestPlain(t *testing.T) {
	for printed, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b(B":                          "red",
		"\x1b[38:5:196m\x1b[2K\x1b[?25lhidden cursor":         "hidden cursor",
		"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\x1b]0;t\a": "link",
		"[31m and \x1b] never ended":                          "[31m and \x1b] never ended",
	} {
		if got := Plain(printed); got != want {
			t.Errorf("Plain(%q) = %q", printed, got)
		}
	}
}
