package checks

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
)

func init() {
	for _, tools := range registry.Runners {
		if tools.Messages.IsNoise != nil {
			report.Noises = append(report.Noises, tools.Messages.IsNoise)
		}
	}
}

// resolved returns c's command as it is started in a checkout.
func (r *Runner) resolved(c Check, root string) runner.Command {
	if resolve := c.runner().Resolve; resolve != nil {
		c.Argv = resolve(filepath.Join(root, c.Dir), c.Argv, r.options.Deps.Env)
	}
	return c.command()
}

// jobIn returns what a language needs to spell c's command for some files of a tree.
func (c Check) jobIn(tree fs.FS, files []string) *runner.Job {
	return &runner.Job{Command: c.command(), Runner: c.Runner, Tree: tree, Files: files}
}

// describe returns what languages are told of a start of c in this checkout.
func (b *testBed) describe(c Check, s selection) *runner.Job {
	j := c.jobIn(b.files, s.files)
	j.Tests, j.Root, j.Manifests = s.tests, b.dir, b.env.Projects
	j.IsScript, j.IsVariant = c.IsScript(), b.env.IsVariant
	j.WantsReceipts = !b.isBase && !b.once && !s.noReceipts
	j.Paths = sync.OnceValue(func() (names []string) {
		for _, f := range b.env.Files {
			names = append(names, f.Path)
		}
		return names
	})
	return j
}

// compiledFolder returns [runner.Job.Compiled].
func (b *testBed) compiledFolder(c Check, s selection) string {
	folder := filepath.Join(b.env.Caches, "compiled", fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.whole().identity()))))
	switch {
	case b.isBase && len(s.files) == 0 && checkpoint.RemoveAll(folder) == nil: // it may be of another base
	case len(s.tests) > 0 && b.usesKeptCache:
	default:
		return ""
	}
	return folder
}

// instrument makes the runners that a command may start report on every test of the job. It returns their languages.
func (b *testBed) instrument(j *runner.Job, command *toolchain.Command, c Check, s selection) (languages []*runner.Tools, err error) {
	j.Argv, j.SitePackages, j.Compiled = command.Argv, command.SitePackages, b.compiledFolder(c, s)
	j.Getenv = func(name string) string { return environ.Changes(command.Env).Get(name) }
	j.Setenv = func(name, value string) { command.Env = append(command.Env, name+"="+value) }
	command.Env = append(command.Env, "GATELOOP_REPORTING", runner.StayVariable) // unset: this Gateloop may itself be under test
	for _, tools := range registry.Runners {
		if tools != c.tools() && (!j.IsScript || !mayStart(j, tools)) {
			continue
		}
		languages = append(languages, tools)
		for name, value := range tools.Env {
			j.Setenv(name, value)
		}
		if tools.Hook == nil || c.Kind != KindTest {
			continue
		}
		if j.Hooks.Dir == "" {
			if err := b.makeHookFolder(j, c, s); err != nil {
				return nil, err
			}
			command.Confine = command.Confine.With(j.Hooks.Dir + "/out")
		}
		tools.Hook(j)
	}
	if b.skipsLinters && j.IsScript && j.Hooks.Dir != "" {
		j.SkipLinters(linters, slices.DeleteFunc(slices.Clone(linterPrograms), func(program string) bool {
			_, err := proc.LookPath(proc.Spec{Argv: []string{program}, Env: command.Env})
			return err != nil
		}))
	}
	if arguments := c.runner().Arguments; arguments != nil {
		command.Argv = arguments(j)
	}
	return languages, j.Hooks.Err
}

// mayStart reports whether a script in the job's tree may start a language's runners.
func mayStart(j *runner.Job, tools *runner.Tools) bool {
	if tools.MayStart != nil {
		return tools.MayStart(j)
	}
	return len(j.Manifests(tools.Manifests...)) > 0
}

func (b *testBed) makeHookFolder(j *runner.Job, c Check, s selection) (err error) {
	if j.Hooks.Dir, err = b.env.NewScratch(); err != nil {
		return err
	}
	b.writeSelection(j, c, s)
	return os.Mkdir(j.Hooks.Dir+"/out", 0o700)
}

// hookReports reads what the runners wrote. When a runner has ended, its hook leaves a checksum of the report beside it.
func hookReports(h *runner.Hooks) (reports []report.Report) {
	for _, file := range h.Written() {
		read := readerOf(filepath.Ext(file))
		if read == nil {
			continue
		}
		sum := sha256.New()
		r := readReport(file, func(content io.Reader) report.Report {
			content = io.TeeReader(content, sum)
			defer func() { _, _ = io.Copy(io.Discard, content) }()
			return read(content)
		})
		r.Sealed = r.Sealed || runner.ReadWritten(file+".seal") == hex.EncodeToString(sum.Sum(nil))
		reports = append(reports, r)
	}
	return reports
}

// readerOf returns the reader of a hook's files with this extension, or nil if they are no reports.
func readerOf(ext string) func(io.Reader) report.Report {
	if ext == ".events" {
		return func(r io.Reader) report.Report { return report.Read(&report.Events{}, r) }
	}
	for _, tools := range registry.Runners {
		if read := tools.Reports[ext]; read != nil {
			return read
		}
	}
	return nil
}

// readReport reads a file that a check wrote. What cannot be read is a report cut short.
func readReport(name string, read func(io.Reader) report.Report) report.Report {
	f := runner.OpenWritten(name)
	if f == nil {
		return report.Report{Found: true}
	}
	defer f.Close()
	return read(f)
}
