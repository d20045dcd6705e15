package python

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/python/pyreq"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

func isManifest(p string) bool {
	return slices.Contains(files.Manifests, path.Base(p)) || files.IsManifest(p)
}

// project is one manifest, as the tree and the base have it.
type project struct {
	*pyreq.Manifest
	old       *pyreq.Manifest
	file, dir string // dir is where its installs run
	venv      *venv
	installed map[string]*distribution // in the user's environment
}

// installChanged installs what the change does to each Python manifest, and takes away what it removes.
func installChanged(ctx context.Context, t *toolchain.Tree) error {
	if !slices.ContainsFunc(t.ToInstall, func(file string) bool {
		return isManifest(file) || text.HasAnySuffix(file, ".txt", ".pip", ".lock", "pylock.toml")
	}) {
		return nil
	}
	projects := projectsOf(t)
	for _, p := range projects {
		if !slices.ContainsFunc(p.Files, func(file string) bool { return slices.Contains(t.ToInstall, file) }) || !p.differs() {
			continue
		}
		pythons := pythonsFor(ctx, t.View, "", p.dir)
		if len(pythons) == 0 {
			t.Gap("%s changes the dependencies, but no Python 3 is at hand to install them in", p.file)
			continue
		}
		var err error
		if p.venv, err = venvOf(ctx, t, pythons[0]); err != nil {
			return err
		}
		p.installed = distributions(p.venv.source.sites...)
		// A file that only includes the changed one may be for another environment, such as that of the docs.
		if !slices.Contains(t.ToInstall, p.file) && p.Lock == "" && !p.isInstalled(p.old, pyreq.Section{}) {
			continue
		}
		if err := installProject(ctx, t, p, projects); err != nil {
			return err
		}
	}
	return hideRemoved(t, projects)
}

func projectsOf(t *toolchain.Tree) (projects []*project) {
	for _, file := range t.Manifests {
		// What pip-compile has made of a .in file is what gets installed.
		if stem, source := strings.CutSuffix(file, ".in"); !isManifest(file) || source && t.Tracks(stem+".txt") {
			continue
		}
		dir := path.Dir(file)
		if path.Base(dir) == "requirements" {
			dir = path.Dir(dir)
		}
		projects = append(projects, &project{Manifest: pyreq.Read(t.FS, file), old: pyreq.Read(t.Base, file), file: file, dir: dir})
	}
	return projects
}

func (p *project) differs() bool {
	equal := func(a, b []pyreq.Requirement) bool { return len(absentFrom(a, b))+len(absentFrom(b, a)) == 0 }
	return !equal(p.Requirements, p.old.Requirements) || !equal(p.Constraints, p.old.Constraints) || !equal(p.Pins, p.old.Pins) ||
		!slices.Equal(p.Options, p.old.Options) || !slices.Equal(p.ToolSettings, p.old.ToolSettings) || p.Err != nil && p.old.Err == nil
}

// absentFrom returns those of now that old lacks.
func absentFrom(now, old []pyreq.Requirement) []pyreq.Requirement {
	byName := map[string][]pyreq.Requirement{}
	for _, r := range old {
		byName[r.Name] = append(byName[r.Name], r)
	}
	return slices.DeleteFunc(slices.Clone(now), func(r pyreq.Requirement) bool { return slices.ContainsFunc(byName[r.Name], r.Equal) })
}

// isInstalled reports whether the user has every package that a section of m asks for on all systems.
func (p *project) isInstalled(m *pyreq.Manifest, section pyreq.Section) bool {
	return !slices.ContainsFunc(m.Requirements, func(r pyreq.Requirement) bool {
		return r.Section == section && r.Name != "" && r.Marker == "" && p.installed[r.Name] == nil
	})
}

// sections returns the extras and groups that the change adds to, or that the user has installed.
func (p *project) sections() (sections []pyreq.Section) {
	fresh := absentFrom(p.Requirements, p.old.Requirements)
	for _, r := range p.Requirements {
		if r.Section != (pyreq.Section{}) && !slices.Contains(sections, r.Section) &&
			(p.isInstalled(p.Manifest, r.Section) || slices.ContainsFunc(fresh, func(a pyreq.Requirement) bool { return a.Section == r.Section })) {
			sections = append(sections, r.Section)
		}
	}
	return sections
}

// installProject uses the project's own tool if it has a lockfile or settings for it, and else pip.
// Pipenv would only hand its pins to pip.
func installProject(ctx context.Context, t *toolchain.Tree, p *project, all []*project) error {
	if p.Err != nil {
		t.Gap("the dependencies of %s cannot be read (%v), so the checks ran with the old ones", p.file, p.Err)
		return nil
	}
	fresh := absentFrom(p.Requirements, p.old.Requirements)
	obstacle := ""
	for _, r := range slices.Concat(fresh, absentFrom(p.Pins, p.old.Pins)) {
		if r.Source != "" {
			obstacle = "the source of " + r.Name
		}
	}
	if len(p.ToolSettings) > 0 {
		obstacle = p.ToolSettings[0].Name
	}
	in := toolchain.Install{File: p.file, Dir: p.dir, Lock: p.Lock, Relock: p.Tool + " lock"}
	if (p.Lock != "" || obstacle != "") && p.Tool != "pipenv" && hasProgram(ctx, t, p.Tool, p.dir) {
		argv, refusal := p.toolCommand()
		in.Commands, in.Refusals = [][]string{argv}, []string{refusal}
		return t.Install(ctx, in)
	}
	for _, r := range fresh {
		if _, locked := p.Locked(r); p.Lock != "" && !locked {
			return in.OutOfDate(path.Base(p.Lock), "no version for "+r.Line(0))
		}
	}
	if obstacle != "" {
		t.Gap("%s changes the dependencies, but pip cannot follow %s, so the checks ran with the old ones; "+
			"install %s, or put its command under \"setup\" in the config", p.file, obstacle, p.Tool)
		return nil
	}
	return installWithPip(ctx, t, p, all)
}

func hasProgram(ctx context.Context, t *toolchain.Tree, name, dir string) bool {
	c := toolchain.Command{Spec: proc.Spec{Argv: []string{name}, Dir: t.Path(dir), Env: t.Vars}}
	err := useVenvs(ctx, t, &c, name, dir)
	if err == nil {
		_, err = proc.LookPath(c.Spec)
	}
	return err == nil
}

// toolCommand returns the install by the project's own tool, and what that prints if the lockfile is out of date.
// It leaves out the project itself, whose imports lead into the tree already.
func (p *project) toolCommand() (argv []string, refusal string) {
	sections, locked := p.sections(), p.Lock != ""
	each := func(extra, group string) {
		for _, s := range sections {
			if s.Extra {
				argv = append(argv, extra+"="+s.Name)
			} else {
				argv = append(argv, group+"="+s.Name)
			}
		}
	}
	python := p.venv.dir + "/bin/python"
	switch p.Tool {
	case "uv":
		argv = []string{"uv", "sync", "--inexact", "--active", "--python", python, "--no-install-project", "--no-default-groups"}
		if each("--extra", "--group"); locked {
			argv = slices.Insert(argv, 2, "--locked")
		}
		// uv does not see the user's packages through the tree's environment, and would download them all.
		for _, name := range p.installedAsLocked() {
			argv = append(argv, "--no-install-package="+name)
		}
		return argv, "needs to be updated"
	case "poetry":
		argv = []string{"poetry", "install", "--no-root", "--no-interaction", "--only=main"}
		each("--extras", "--only")
		return argv, "changed significantly"
	}
	argv = []string{"env", "PDM_PYTHON=" + python, "pdm", "install", "--no-self"}
	if each("--group", "--group"); locked {
		argv = append(argv, "--check")
	}
	return argv, "to update the lock file"
}

// installedAsLocked returns the packages that the user has as the lockfile wants them.
// Of one that is locked in several versions, we cannot tell which is for this system, so none may be new.
func (p *project) installedAsLocked() (names []string) {
	moved := absentFrom(p.Pins, p.old.Pins)
	for _, pin := range p.Pins {
		d := p.installed[pin.Name]
		mayDiffer := func(other pyreq.Requirement) bool {
			return other.Name == pin.Name && (other.Source != "" || other.Version() != pin.Version())
		}
		if d != nil && cmp.Or(pin.Version(), d.version) == d.version && !slices.ContainsFunc(moved, mayDiffer) {
			names = append(names, pin.Name)
		}
	}
	return names
}
