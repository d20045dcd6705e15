package checks

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/executor/proc"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// files reads a txtar archive.
func files(archive string) map[string]string {
	files := map[string]string{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		files[f.Name] = string(f.Data)
	}
	return files
}

// project is a repository whose present state is the base.
type project struct {
	*testing.T
	*Runner
	root string
}

func newProject(t *testing.T, archive string, options Options) *project {
	t.Helper()
	return openProject(t, gittest.New(t, files(archive)), options)
}

func openProject(t *testing.T, root string, options Options) *project {
	t.Helper()
	repo, err := checkpoint.Open(t.Context(), root)
	must(t, err)
	t.Cleanup(func() { repo.Close() })
	base, err := repo.Snapshot(t.Context())
	must(t, err)
	return &project{t, NewRunner(repo, base, options), root}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// edit returns the base with the archive's files over it. An empty file is a deletion.
func (p *project) edit(archive string) checkpoint.ID {
	p.Helper()
	var over []checkpoint.File
	for name, content := range files(archive) {
		f := checkpoint.File{Path: name}
		if content != "" {
			var err error
			f.Blob, err = p.repo.WriteBlob(p.Context(), []byte(content))
			must(p, err)
		}
		if strings.HasPrefix(content, "#!") {
			f.Mode = checkpoint.ModeExecutable
		}
		over = append(over, f)
	}
	tree, err := p.repo.Overlay(p.Context(), p.base, over)
	must(p, err)
	return tree
}

// command returns the check for a command, or the only one that is detected if it is "".
func (p *project) command(command string) Check {
	p.Helper()
	if command == "" {
		found := Detect(p.repo.FS(p.Context(), p.base), "", nil)
		if len(found) != 1 {
			p.Fatalf("detected %+v, want one check", found)
		}
		return found[0]
	}
	c, err := FromCommand(command, "", Flag)
	must(p, err)
	return c
}

// check runs a command on the base with an edit.
func (p *project) check(command, edit string) Run {
	p.Helper()
	return p.runOne(p.command(command), edit)
}

func (p *project) runOne(c Check, edit string) Run {
	p.Helper()
	runs, err := p.Runner.Run(p.Context(), p.edit(edit), []Check{c})
	must(p, err)
	return runs[0]
}

func (p *project) onBase(command string) Run {
	p.Helper()
	runs, err := p.Base(p.Context(), []Check{p.command(command)})
	must(p, err)
	return runs[0]
}

// expect fails unless run has this status, no gap, and each of the tests, given as "STATUS ID".
func (p *project) expect(run Run, status Status, reported bool, tests ...string) {
	p.Helper()
	var got []string
	for _, t := range run.Tests {
		got = append(got, string(t.Status)+" "+t.ID)
	}
	missing := slices.ContainsFunc(tests, func(t string) bool { return !slices.Contains(got, t) })
	if run.Status != status || run.Reported != reported || missing || len(run.Gaps) > 0 {
		p.Errorf("%s: %s, reported %v, gaps %q, with\n  %s\nwant %s, reported %v, with\n  %s\n%s\n%s", run.Check.Name, run.Status, run.Reported,
			run.Gaps, strings.Join(got, "\n  "), status, reported, strings.Join(tests, "\n  "), run.Detail, run.Output)
	}
}

// expectAt fails unless the test lies at that place and its message has the text.
func (p *project) expectAt(run Run, id, file string, line int, message string) {
	p.Helper()
	i := slices.IndexFunc(run.Tests, func(t Test) bool { return t.ID == id })
	if i < 0 {
		p.Errorf("no test %q in %+v", id, run.Tests)
	} else if t := run.Tests[i]; t.File != file || t.Line != line || !strings.Contains(t.Message, message) {
		p.Errorf("%s is at %s:%d with %q, want %s:%d with %q", id, t.File, t.Line, t.Message, file, line, message)
	}
}

// shell runs a script in dir, as the user would.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, os.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func needConfinement(t *testing.T) {
	t.Helper()
	if _, err := proc.Confinement(); err != nil {
		t.Skip(err)
	}
}
