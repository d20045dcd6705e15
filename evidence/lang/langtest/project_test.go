package langtest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence"
	"gateloop/evidence/checks"
)

// A project is an archive with a project under base/, and each change under a folder of its own. An empty file is a deletion.
type project struct {
	Path string
	// Keys has the values of the comment's lines "KEY: VALUE". That of "setup" is a script to run in the user's checkout.
	Keys    map[string][]string
	Folders map[string]map[string]string
}

// Key returns the value of a key that is given once, or "".
func (p project) Key(name string) string { return strings.Join(p.Keys[name], "") }

// readProjects reads the archives that match glob.
func readProjects(t testing.TB, glob string) (all []project) {
	names, _ := filepath.Glob(glob)
	if len(names) == 0 {
		t.Fatalf("nothing matches %s", glob)
	}
	for _, name := range names {
		archive, p := must(txtar.ParseFile(name)), project{name, map[string][]string{}, map[string]map[string]string{}}
		for line := range strings.Lines(string(archive.Comment)) {
			if key, value, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && line[0] != '#' {
				p.Keys[key] = append(p.Keys[key], value)
			}
		}
		for _, f := range archive.Files {
			folder, file, _ := strings.Cut(f.Name, "/")
			if p.Folders[folder] == nil {
				p.Folders[folder] = map[string]string{}
			}
			p.Folders[folder][file] = string(f.Data)
		}
		all = append(all, p)
	}
	return all
}

// Open returns a collector for changes to the base, with one check.
func (p project) Open(t *testing.T, command, task string) *evidence.Collector {
	setup := exec.Command("sh", "-ec", p.Key("setup"))
	setup.Dir = gittest.New(t, p.Folders["base"])
	if output, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	repo := must(checkpoint.Open(t.Context(), setup.Dir))
	t.Cleanup(func() { _ = repo.Close() })
	base, check := must(repo.Snapshot(t.Context())), must(checks.FromCommand(command, "", checks.Flag))
	return &evidence.Collector{
		Repo: repo, Base: base, Runner: checks.NewRunner(repo, base, checks.Options{}),
		Task: evidence.Task{Type: evidence.Auto, Text: task}, Plan: evidence.CheckPlan{Given: []evidence.PlannedCheck{{Check: check}}},
	}
}

// Collect returns the evidence on one of the changes.
func (p project) Collect(t *testing.T, c *evidence.Collector, change string) *evidence.Evidence {
	var over []checkpoint.File
	for name, content := range p.Folders[change] {
		f := checkpoint.File{Path: name}
		if content != "" {
			f.Blob = must(c.Repo.WriteBlob(t.Context(), []byte(content)))
		}
		over = append(over, f)
	}
	return must(c.Collect(t.Context(), must(c.Repo.Overlay(t.Context(), c.Base, over)), false))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
