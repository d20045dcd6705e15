package checks

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps"
	"gateloop/trace"
)

// maxReport is the most bytes that are read of one report file.
const maxReport = 128 << 20

//go:embed hooks/*.py hooks/*.cjs hooks/*.mjs hooks/*.sh
var hookFiles embed.FS

// hooks is a folder of small programs that make the runners which a command starts write their reports into its "out".
// That is the only part of it which the command may write, and no other command may.
type hooks struct {
	dir       string
	pathFiles []string // that load the Python hook
	goBinary  string   // the program that starts Go's test binaries, if any
}

// instrument adds the hooks for the tree's languages to a command.
func (b *bench) instrument(command *deps.Command, c Check, s selection) (*hooks, error) {
	h := &hooks{}
	set := func(name, value string) { command.Env = deps.SetVar(command.Env, name, value) }
	command.Env = append(command.Env, "GATELOOP_REPORTING") // unset: this Gateloop may itself be under test
	node := c.Runner == RunnerNode || c.Runner == "" && len(b.env.Manifests("package.json")) > 0
	script := c.Runner == "" || c.Runner == RunnerNode
	golang := c.Runner == RunnerGo || script && len(b.env.Manifests("go.mod")) > 0
	rust := c.Runner == RunnerCargo || script && len(b.env.Manifests("Cargo.toml")) > 0
	python := len(command.SitePackages) > 0 && slices.Contains([]string{"", RunnerNode, RunnerPytest, RunnerUnittest}, c.Runner)
	if node {
		// Results that these tools remember could be of another tree, and come without a report.
		command.Env = append(command.Env, "TURBO_FORCE=true", "TURBO_DAEMON=false", "NX_SKIP_NX_CACHE=true", "NX_DAEMON=false")
	}
	if c.Kind != KindTest || !node && !golang && !rust && !python {
		return h, nil
	}
	var err error
	if h.dir, err = b.env.Scratch(); err != nil {
		return nil, err
	}
	write := func(name string, content []byte) {
		name = filepath.Join(h.dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o700))
	}
	install := func(hook, name string) {
		content, _ := hookFiles.ReadFile("hooks/" + hook)
		write(name, content)
	}
	err = os.Mkdir(h.dir+"/out", 0o700)
	command.Confine = command.Confine.With(h.dir + "/out")
	if len(s.files) > 0 {
		var files []string
		for _, file := range s.files {
			files = append(files, path.Join(b.dir, file))
		}
		slices.Sort(files)
		list, _ := json.Marshal(slices.Compact(files))
		write("only.json", list)
	}
	if node {
		for _, name := range []string{"node.cjs", "node-reporter.cjs", "vitest-diffs.mjs"} {
			install(name, name)
		}
		set("NODE_OPTIONS", strings.TrimSpace(deps.GetVar(command.Env, "NODE_OPTIONS")+" --require "+strconv.Quote(h.dir+"/node.cjs")))
	}
	for tool, used := range map[string]bool{"go": golang, "cargo": rust} {
		if script && used {
			install(tool+".sh", "bin/"+tool)
		}
	}
	if script && (golang || rust) {
		install("unshadow.sh", "unshadow.sh")
		set("PATH", h.dir+"/bin:"+deps.GetVar(command.Env, "PATH"))
	}
	if golang && mayWrapGo(command.Env) {
		install("go-binary.sh", "go-binary.sh")
		h.goBinary = h.dir + "/go-binary.sh"
	}
	// Cargo splits the runner's path at spaces.
	if rust && b.needsCargoLog() && !s.noCargoLog && !strings.Contains(h.dir, " ") {
		if variable := cargoRunnerVariable(command); variable != "" {
			install("cargo-binary.sh", "cargo-binary.sh")
			set(variable, h.dir+"/cargo-binary.sh")
		}
	}
	if python {
		install("gateloop_report.py", "python/gateloop_report.py")
		write("python/gateloop_report-1.dist-info/METADATA", []byte("Metadata-Version: 2.1\nName: gateloop-report\nVersion: 1\n"))
		write("python/gateloop_report-1.dist-info/entry_points.txt", []byte("[pytest11]\ngateloop_report = gateloop_report\n"))
		for _, site := range command.SitePackages {
			// An earlier check may have put a link in the folder's place.
			if resolved, _ := filepath.EvalSymlinks(site); resolved == site {
				h.pathFiles = append(h.pathFiles, site+"/gateloop-report.pth")
				err = errors.Join(err, trace.WriteFile(site+"/gateloop-report.pth", []byte(h.dir+"/python\nimport gateloop_report\n")))
			}
		}
	}
	return h, err
}

func (h *hooks) remove() {
	for _, file := range h.pathFiles {
		_ = os.Remove(file)
	}
}

// written returns the files that the command left for us.
func (h *hooks) written() (files []string) {
	if h.dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(h.dir + "/out")
	for _, entry := range entries {
		files = append(files, filepath.Join(h.dir, "out", entry.Name()))
	}
	return files
}

// reports reads what the runners wrote. When a runner has ended, its hook leaves a checksum of the report beside it.
func (h *hooks) reports() (reports []report.Report) {
	for _, file := range h.written() {
		read := report.Jest
		switch filepath.Ext(file) {
		case ".events":
			read = byLine(&report.Events{})
		case ".gotest":
			read = byLine(&report.Go{})
		case ".jest":
		default:
			continue
		}
		sum := sha256.New()
		r := readReport(file, func(content io.Reader) report.Report {
			content = io.TeeReader(content, sum)
			defer func() { _, _ = io.Copy(io.Discard, content) }()
			return read(content)
		})
		r.Sealed = readText(file+".seal") == hex.EncodeToString(sum.Sum(nil))
		reports = append(reports, r)
	}
	return reports
}

func byLine(parser report.Parser) func(io.Reader) report.Report {
	return func(r io.Reader) report.Report {
		lines := &report.Lines{Parsers: []report.Parser{parser}}
		_, _ = io.Copy(lines, r)
		return lines.Reports()[0]
	}
}

// readReport reads a file that a check wrote, which may be anything. What cannot be read is a report cut short.
func readReport(name string, read func(io.Reader) report.Report) report.Report {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return report.Report{Found: true}
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxReport {
		return report.Report{Found: true}
	}
	return read(f)
}
