package runner

import (
	_ "embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"gateloop/trace"
)

// maxReport is the most bytes that are read of one file that a check wrote.
const maxReport = 128 << 20

//go:embed unshadow.sh
var unshadow []byte

//go:embed linter.sh
var linter []byte

// Hooks is a folder of small programs that make the runners which a command starts write their reports into its "out".
// That is the only part of it which the command may write, and no other command may.
// Its "only.json" lists the absolute paths of the test files to run, unless all are, and its "others.json" then those of the other files that are known to hold tests.
// Its "left-out" has a line for each test of those files that need not run: the file, a tab and the test's name.
// With a file "stop-at-failure", the runner may end at the first assertion that fails or test that times out, and leave its report cut short.
// Its "linters" has a line for each program, sub-command or script that is to end at once with 0, where the run leaves those out.
// A hook sets GATELOOP_REPORTING while its runner reports, and does nothing where that is set, as in a runner that a test starts.
type Hooks struct {
	// Dir is "" for a command that needs none.
	Dir string
	// Err has all that went wrong in writing them.
	Err error
	// Remarks are what a runner prints only because of a hook, to be taken out of its output.
	Remarks []string

	outside []string
}

// StayVariable names a folder, where it is set, through which a hook may keep its runner alive after the tests.
// The hook moves a copy of its report there, and waits. It takes each "files.json" that appears, runs the test files that this lists,
// and answers with another report. Once there is a file "leave", the runner ends as it would have.
const StayVariable = "GATELOOP_STAY"

// Write puts a file in the folder, and returns its path.
func (h *Hooks) Write(name string, content []byte) string {
	name = filepath.Join(h.Dir, name)
	h.Err = errors.Join(h.Err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o700))
	return name
}

// Install copies the file of this name from a language's embedded folder "hooks", and returns its path.
func (h *Hooks) Install(from fs.FS, name string) string {
	content, err := fs.ReadFile(from, "hooks/"+name)
	h.Err = errors.Join(h.Err, err)
	return h.Write(name, content)
}

// Has reports whether a file was put in the folder.
func (h *Hooks) Has(name string) bool { return h.Dir != "" && Exists(os.DirFS(h.Dir), name) }

// WriteOutside writes a file elsewhere, until Remove.
func (h *Hooks) WriteOutside(file, content string) {
	h.outside, h.Err = append(h.outside, file), errors.Join(h.Err, trace.WriteFile(file, []byte(content)))
}

// Remove takes back what was written outside the folder.
func (h *Hooks) Remove() {
	for _, file := range h.outside {
		_ = os.Remove(file)
	}
}

// Written returns the files that the command left for us.
func (h *Hooks) Written() (files []string) {
	if h.Dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(h.Dir + "/out")
	for _, entry := range entries {
		files = append(files, filepath.Join(h.Dir, "out", entry.Name()))
	}
	return files
}

// Shadow puts a language's "hooks/bin/PROGRAM" at the front of PATH. That script reads "unshadow.sh" to reach the real program.
func (j *Job) Shadow(from fs.FS, program string) {
	j.beginShadowing()
	j.Hooks.Install(from, "bin/"+program)
}

// SkipLinters makes the linters of these names pass without running. Those that are programs in PATH are named again in onPath.
func (j *Job) SkipLinters(names, onPath []string) {
	j.Hooks.Write("linters", []byte(strings.Join(names, "\n")))
	for _, program := range onPath {
		j.beginShadowing()
		j.Hooks.Write("bin/"+program, linter)
	}
}

func (j *Job) beginShadowing() {
	if !j.Hooks.Has("bin") {
		j.Hooks.Write("unshadow.sh", unshadow)
		j.Setenv("PATH", j.Hooks.Dir+"/bin:"+j.Getenv("PATH"))
	}
}

// OpenWritten opens a file that a check wrote, which may be anything. It returns nil unless that is a plain file of a bounded size.
func OpenWritten(name string) io.ReadCloser {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxReport {
		_ = f.Close()
		return nil
	}
	return f
}

// ReadWritten returns the text of a file that a check wrote, or "".
func ReadWritten(name string) string {
	f := OpenWritten(name)
	if f == nil {
		return ""
	}
	defer f.Close()
	content, _ := io.ReadAll(f)
	return string(content)
}
