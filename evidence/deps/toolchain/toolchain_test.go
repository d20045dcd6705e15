package toolchain

import "testing"

func TestDeniedIn(t *testing.T) {
	for output, want := range map[string]bool{
		"a.go:1:2: mkdir /cache/download/x: permission denied\n":                                     true,
		"failed to create directory `/cache/git`\n\nCaused by:\n  Permission denied (os error 13)\n": true,
		"\t/cache/testify/assert.go:12\nopen /etc/shadow: permission denied\n":                       false,
		"panicked at /cache/src/lib.rs:1:1:\nPermission denied (os error 13)\n":                      false,
	} {
		if DeniedIn(output, "/cache") != want {
			t.Errorf("DeniedIn(%q) is not %v", output, want)
		}
	}
}

func TestAFolderNamedLikeTheCheckoutInsideItIsNotRetargeted(t *testing.T) {
	tree := &Tree{View: View{Checkout: &Checkout{Root: "/app", Environments: []string{".venv"}}}, Dir: "/tree"}
	if got, want := tree.RetargetText("/app/app/src:/app/.venv/lib:/apple:'/app'"), "/tree/app/src:/app/.venv/lib:/apple:'/tree'"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
