package deps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/pyreq"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/trace/text"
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
		return isPythonManifest(file) || text.HasAnySuffix(file, ".txt", ".pip", ".lock")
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
		moved := news(p.Pins, p.old.Pins)
		for _, pin := range p.Pins {
			d := p.installed[pin.Name]
			if d != nil && cmp.Or(pin.Version(), d.version) == d.version && (pin.Source == "" || !slices.ContainsFunc(moved, pin.Equal)) &&
				!slices.ContainsFunc(moved, func(other pyreq.Requirement) bool { return other.Name == pin.Name && other.Version() != pin.Version() }) {
				argv = append(argv, "--no-install-package="+pin.Name)
			}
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

// pipRequest is what pip is asked for.
type pipRequest struct {
	wanted []pyreq.Requirement
	// kept are requirements that the installed packages meet. As pip's own they make it respect what those packages need in turn.
	kept   []pyreq.Requirement
	limits []pyreq.Requirement
}

// request returns what is new in p, within the limits of its lockfile and of the other manifests of its folder.
func (p *pythonProject) request(all []*pythonProject) (q pipRequest) {
	q.limits = slices.Concat(p.Constraints, p.Pins)
	q.wanted = news(p.Requirements, p.old.Requirements)
	for _, moved := range news(q.limits, slices.Concat(p.old.Constraints, p.old.Pins)) {
		if p.installed[moved.Name] != nil && len(moved.Ranges) > 0 {
			q.wanted = append(q.wanted, pyreq.Requirement{Name: moved.Name, Marker: moved.Marker})
		}
	}
	for i := range q.wanted {
		q.wanted[i], _ = p.Locked(q.wanted[i])
	}
	for _, other := range all {
		if other.dir != p.dir {
			continue
		}
		for _, r := range other.Requirements {
			isWanted := slices.ContainsFunc(q.wanted, func(w pyreq.Requirement) bool { return w.Name == r.Name })
			isOtherList := other != p && text.HasAnySuffix(other.file, ".txt", ".in") // it may be for another environment
			if r.Place != "" || r.Source != "" || isWanted && isOtherList {
				continue
			}
			narrowed, met := r, false
			if d := p.installed[r.Name]; d != nil {
				narrowed, met = r.At(d.version)
			}
			switch isMain := r.Section == (pyreq.Section{}); {
			case met && !isWanted && (isMain && !isOtherList || p.isInstalled(other.Manifest, r.Section)):
				narrowed.Extras = ""
				q.kept = append(q.kept, narrowed)
			case isMain && !isOtherList:
				r, _ = p.Locked(r)
				q.limits = append(q.limits, r)
			}
		}
	}
	return q
}

// installWithPip installs with pip, or with uv's pip in an environment that has none.
func (e *Env) installWithPip(ctx context.Context, p *pythonProject, all []*pythonProject) error {
	q := p.request(all)
	if len(q.wanted) == 0 {
		return nil
	}
	const quiet = "--disable-pip-version-check"
	pip := []string{"python3", "-m", "pip", "install", quiet, "--no-input"}
	if !p.venv.source.has("pip") {
		pip = []string{"uv", "pip", "install"}
		if !e.hasProgram(ctx, "uv", p.dir) {
			pip = []string{"pip3", "--python", p.venv.dir + "/bin/python", "install", quiet, "--no-input"}
		}
	}
	in := install{file: p.file, dir: p.dir}
	if p.Hashes { // they are checked for all of a file, or not at all
		in.commands = [][]string{append(pip, "-r", e.path(p.file))}
		return e.runInstall(ctx, in)
	}
	// pip has no "or", so ranges that are joined by one are tried in turn, from the last.
	tries := 1
	for _, r := range slices.Concat(q.wanted, q.limits) {
		tries = max(tries, len(r.Ranges))
	}
	for try := range tries {
		// The lists lie beside the manifest, since paths in its options start there.
		lists, err := e.writeLists(path.Dir(p.file), p.Options, q, try)
		defer removeFiles(lists)
		if err != nil {
			return err
		}
		wanted, kept, limits := lists[0], lists[1], lists[2]
		in.commands = [][]string{slices.Concat(pip, []string{"-r", wanted, "-r", kept, "-c", limits})}
		if pip[0] == "uv" {
			// uv does not see the user's packages, and would download all that are kept. It only has to take them into account.
			pins := filepath.Join(e.slot.temp, "pins.txt")
			in.commands = [][]string{
				{"uv", "pip", "compile", "--quiet", "--python", p.venv.dir + "/bin/python", wanted, kept, "-c", limits, "-o", pins},
				slices.Concat(pip, []string{"-r", wanted, "-c", pins}),
			}
		}
		gaps, notes := e.Gaps, e.Notes
		if err := e.runInstall(ctx, in); err != nil || e.Notes == notes || try == tries-1 {
			return err
		}
		e.Gaps, e.Notes = gaps, notes
	}
	return nil
}

// writeLists writes the three parts of a request as requirements files in a folder of the tree.
func (e *Env) writeLists(dir string, options []string, q pipRequest, try int) (files []string, err error) {
	if !e.plainParent(dir + "/list") {
		return nil, fmt.Errorf("%s is no plain folder", dir)
	}
	var limits []pyreq.Requirement
	for _, r := range q.limits {
		if r.Extras = ""; r.Name != "" && r.Source == "" { // pip takes no extras in a constraint
			limits = append(limits, r)
		}
	}
	for _, list := range [][]pyreq.Requirement{q.wanted, q.kept, limits} {
		lines := slices.Clone(options)
		for _, r := range list {
			lines = append(lines, r.Line(try))
		}
		file, err := os.CreateTemp(e.path(dir), ".requirements-*.txt")
		if err != nil {
			return files, err
		}
		files, options = append(files, file.Name()), nil
		_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
		if err = cmp.Or(err, file.Close()); err != nil {
			return files, err
		}
	}
	return files, nil
}

func removeFiles(files []string) {
	for _, file := range files {
		_ = os.Remove(file)
	}
}
