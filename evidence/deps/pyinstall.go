package deps

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/python/pyreq"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

func isPythonManifest(p string) bool {
	return paths.IsManifest(p) && (slices.Contains([]string{".py", ".cfg", ".txt", ".in"}, path.Ext(p)) ||
		path.Base(p) == "pyproject.toml" || path.Base(p) == "Pipfile")
}

// pythonProject is one manifest, as the tree and the base have it.
type pythonProject struct {
	*pyreq.Manifest
	old       *pyreq.Manifest
	file, dir string // dir is where its installs run
	venv      *venv
	installed map[string]*distribution // in the user's environment
}

// installPython installs what the change does to each Python manifest, and takes away what it removes.
func (e *Env) installPython(ctx context.Context, changed []string) error {
	if !slices.ContainsFunc(changed, func(file string) bool {
		return isPythonManifest(file) || text.HasAnySuffix(file, ".txt", ".pip", ".lock", "pylock.toml")
	}) {
		return nil
	}
	projects := e.pythonProjects(ctx)
	for _, p := range projects {
		if !slices.ContainsFunc(p.Files, func(file string) bool { return slices.Contains(changed, file) }) || !p.differs() {
			continue
		}
		found := *e.found
		found.layout = e.layout // the change may bring the first manifest
		pythons := e.req.Installed.pythons(ctx, &found, "", p.dir)
		if len(pythons) == 0 {
			e.gap("%s changes the dependencies, but no Python 3 is at hand to install them in", p.file)
			continue
		}
		var err error
		if p.venv, err = e.venv(ctx, pythons[0]); err != nil {
			return err
		}
		p.installed = distributions(p.venv.source.sites...)
		// A file that only includes the changed one may be for another environment, such as that of the docs.
		if !slices.Contains(changed, p.file) && p.Lock == "" && !p.isInstalled(p.old, pyreq.Section{}) {
			continue
		}
		if err := e.installProject(ctx, p, projects); err != nil {
			return err
		}
	}
	return e.hideRemoved(projects)
}

func (e *Env) pythonProjects(ctx context.Context) (projects []*pythonProject) {
	base := e.req.Repo.FS(ctx, e.req.Base)
	for _, file := range e.layout.manifests {
		// What pip-compile has made of a .in file is what gets installed.
		if stem, source := strings.CutSuffix(file, ".in"); !isPythonManifest(file) || source && e.tracked(stem+".txt") {
			continue
		}
		dir := path.Dir(file)
		if path.Base(dir) == "requirements" {
			dir = path.Dir(dir)
		}
		projects = append(projects, &pythonProject{Manifest: pyreq.Read(e.tree, file), old: pyreq.Read(base, file), file: file, dir: dir})
	}
	return projects
}

func (p *pythonProject) differs() bool {
	equal := func(a, b []pyreq.Requirement) bool { return len(news(a, b))+len(news(b, a)) == 0 }
	return !equal(p.Requirements, p.old.Requirements) || !equal(p.Constraints, p.old.Constraints) || !equal(p.Pins, p.old.Pins) ||
		!slices.Equal(p.Options, p.old.Options) || !slices.Equal(p.ToolSettings, p.old.ToolSettings) || p.Err != nil && p.old.Err == nil
}

// news returns those of now that old lacks.
func news(now, old []pyreq.Requirement) []pyreq.Requirement {
	byName := map[string][]pyreq.Requirement{}
	for _, r := range old {
		byName[r.Name] = append(byName[r.Name], r)
	}
	return slices.DeleteFunc(slices.Clone(now), func(r pyreq.Requirement) bool { return slices.ContainsFunc(byName[r.Name], r.Equal) })
}

// isInstalled reports whether the user has every package that a section of m asks for on all systems.
func (p *pythonProject) isInstalled(m *pyreq.Manifest, section pyreq.Section) bool {
	return !slices.ContainsFunc(m.Requirements, func(r pyreq.Requirement) bool {
		return r.Section == section && r.Name != "" && r.Marker == "" && p.installed[r.Name] == nil
	})
}

// sections returns the extras and groups that the change adds to, or that the user has installed.
func (p *pythonProject) sections() (sections []pyreq.Section) {
	added := news(p.Requirements, p.old.Requirements)
	for _, r := range p.Requirements {
		if r.Section != (pyreq.Section{}) && !slices.Contains(sections, r.Section) &&
			(p.isInstalled(p.Manifest, r.Section) || slices.ContainsFunc(added, func(a pyreq.Requirement) bool { return a.Section == r.Section })) {
			sections = append(sections, r.Section)
		}
	}
	return sections
}

// installProject uses the project's own tool if it has a lockfile or settings for it, and else pip.
// Pipenv would only hand its pins to pip.
func (e *Env) installProject(ctx context.Context, p *pythonProject, all []*pythonProject) error {
	if p.Err != nil {
		e.gap("the dependencies of %s cannot be read (%v), so the checks ran with the old ones", p.file, p.Err)
		return nil
	}
	added := news(p.Requirements, p.old.Requirements)
	obstacle := ""
	for _, r := range slices.Concat(added, news(p.Pins, p.old.Pins)) {
		if r.Source != "" {
			obstacle = "the source of " + r.Name
		}
	}
	if len(p.ToolSettings) > 0 {
		obstacle = p.ToolSettings[0].Name
	}
	in := install{file: p.file, dir: p.dir, lock: p.Lock, relock: p.Tool + " lock"}
	if (p.Lock != "" || obstacle != "") && p.Tool != "pipenv" && e.hasProgram(ctx, p.Tool, p.dir) {
		argv, refusal := p.toolCommand()
		in.commands, in.refusals = [][]string{argv}, []string{refusal}
		return e.runInstall(ctx, in)
	}
	for _, r := range added {
		if _, locked := p.Locked(r); p.Lock != "" && !locked {
			return in.outOfDate(path.Base(p.Lock), "no version for "+r.Line(0))
		}
	}
	if obstacle != "" {
		e.gap("%s changes the dependencies, but pip cannot follow %s, so the checks ran with the old ones; "+
			"install %s, or put its command under \"setup\" in the config", p.file, obstacle, p.Tool)
		return nil
	}
	return e.installWithPip(ctx, p, all)
}

func (e *Env) hasProgram(ctx context.Context, name, dir string) bool {
	c, err := e.Command(ctx, []string{name}, dir)
	if err == nil {
		_, err = proc.LookPath(c.Spec)
	}
	return err == nil
}

// toolCommand returns the install by the project's own tool, and what that prints if the lockfile is out of date.
// It leaves out the project itself, whose imports lead into the tree already.
func (p *pythonProject) toolCommand() (argv []string, refusal string) {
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
func (p *pythonProject) installedAsLocked() (names []string) {
	moved := news(p.Pins, p.old.Pins)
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
