package initscript

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestRun(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"my env.sh": "#!/bin/sh\ntrap 'echo bye' EXIT\nexport A=\"${1:-file}\"\n",
		"exits.sh":  "export A=1\nexit 0\n",
		"dos.sh":    "\ufeffexport A=dos\r\n",
		"setup.cmd": "set A=1",
		"conda":     "#!/bin/sh\n[ \"$1\" = shell.posix ] || exit 1\necho 'conda() { export A=\"$2\"; }'\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("CONDA_EXE", filepath.Join(dir, "conda"))
	t.Setenv("OLD", "1")
	for script, want := range map[string]string{
		"echo noise; cd /; export A='1\n2'; unset OLD": "A=1\n2|OLD",
		"my env.sh":            "A=file",
		"'./my env.sh' given":  "A=given",
		"source ./exits.sh":    "A=1",
		"dos.sh":               "A=dos",
		"conda activate myenv": "A=myenv",
		"echo why >&2; false":  "init_script failed with exit code 1:\nwhy",
		"exec true":            "do not use exec in it",
		"setup.cmd":            "is for Windows; give a shell script, or shell text",
	} {
		env, err := Run(t.Context(), script, dir, t.TempDir(), nil, io.Discard)
		if got := strings.Join(env, "|"); err == nil && got != want || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", script, got, err, want)
		}
	}
}

// The scripts of a batch's runs may install into the one checkout.
func TestScriptsTakeTurns(t *testing.T) {
	dir := t.TempDir()
	var scripts errgroup.Group
	for range 4 {
		scripts.Go(func() error {
			_, err := Run(t.Context(), "mkdir busy && sleep 0.05 && rmdir busy", dir, dir, nil, io.Discard)
			return err
		})
	}
	if err := scripts.Wait(); err != nil {
		t.Error(err)
	}
}
