package lint

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

// Options are the user's settings.
type Options struct {
	Off bool
	// Given replace those that would be found. Skip names those to leave out.
	Given []Given
	Skip  []string
}

// Given is a command that the user names, for every change or for those that touch Paths.
type Given struct {
	Dir         string
	Argv, Paths []string
}

// A Project is where to look for tools.
type Project struct {
	Tree fs.FS
	// Root is the user's checkout, and Hooks the folder from which git takes its hooks.
	Root, Hooks string
	// Checks run anyway, and so do the tools that they start.
	Checks []checks.Check
	Options
}

// finder collects the jobs that a project spells out.
type finder struct {
	Project
	search *runner.Search
	jobs   []Job
	// scripts has those of each folder, by runner.
	scripts map[[2]string]linter.Scripts
	// steps counts the scripts that were read. Scripts that call each other would have no end.
	steps int
}

// Find returns the jobs of the root, and of the folders that hold one of the files. Each tool is there once.
func Find(p Project, files []string) []Job {
	if p.Off {
		return nil
	}
	f := &finder{Project: p, search: &runner.Search{Tree: p.Tree}, scripts: map[[2]string]linter.Scripts{}}
	for _, c := range p.Checks {
		f.command(call{words: c.Argv}, newScope(c.Name, byCheck, path.Clean(c.Dir)))
	}
	for _, given := range p.Given {
		f.given(given)
	}
	if len(p.Given) == 0 {
		f.readCI()
		f.readGitHooks()
		for _, dir := range foldersOf(files) {
			f.readScripts(dir)
			f.readHookManagers(newScope("", byHook, dir))
		}
		f.readConfigs(files)
	}
	return slices.DeleteFunc(distinct(f.jobs), func(j Job) bool { return j.isAdvisory || j.isNamedIn(p.Skip) })
}

// given takes the user's word that a command only checks. A tool that we know still runs in its checking mode.
func (f *finder) given(g Given) {
	s := newScope("the config", byUser, path.Clean(g.Dir))
	if len(g.Paths) > 0 {
		s.only = func(file string) bool { return paths.Match(file, g.Paths...) }
	}
	if t, args := recognise(g.Argv); t != nil {
		f.addTool(t, call{words: args, program: g.Argv[0]}, s)
		return
	}
	j := s.job(shortName(g.Argv))
	j.argv = g.Argv
	f.jobs = append(f.jobs, j)
}

// foldersOf returns the root, and the folders of the project's own that lead to the files.
func foldersOf(files []string) []string {
	dirs := map[string]bool{".": true}
	for _, file := range files {
		for dir := range lang.Up(path.Dir(file)) {
			if _, seen := dirs[dir]; seen {
				break
			}
			dirs[dir] = isOwn(dir)
		}
	}
	maps.DeleteFunc(dirs, func(_ string, own bool) bool { return !own })
	return slices.Sorted(maps.Keys(dirs))
}

func isOwn(dir string) bool { return !paths.IsVendored(dir+"/") && !paths.IsTestData(dir+"/") }

// readConfigs adds the tools that only a config speaks of, each at the config that is nearest to a file.
func (f *finder) readConfigs(files []string) {
	seen := map[[2]string]bool{}
	for _, file := range files {
		kind := [2]string{path.Dir(file), path.Ext(file)}
		if seen[kind] || !isOwn(kind[0]) {
			continue
		}
		seen[kind] = true
		for _, t := range tools {
			if len(t.Configs) > 0 && hasExtension(file, t.Extensions) {
				f.readConfig(t, file)
			}
		}
	}
}

func (f *finder) readConfig(t *linter.Tool, file string) {
	for dir := range lang.Up(path.Dir(file)) {
		config := f.configIn(dir, t)
		if config == "" {
			continue
		}
		if t.Project != "" && !f.search.Has(dir, t.Project) {
			dir = runner.Nearest(f.Tree, path.Dir(file), t.Project)
		}
		if dir != "" && !slices.ContainsFunc(f.jobs, func(j Job) bool { return j.displaces(t, dir, file) }) {
			f.addTool(t, call{words: t.Whole}, newScope(config, byConfig, dir))
			f.jobs[len(f.jobs)-1].isLeftOut = slices.ContainsFunc(f.jobs, func(j Job) bool { return j.rank == byCI && j.Obstacle == "" })
		}
		return
	}
}

// displaces reports whether a file needs no run of t in dir beside j. Two formatters would undo each other's work.
func (j Job) displaces(t *linter.Tool, dir, file string) bool {
	if j.tool == nil || !j.reads(file) {
		return false
	}
	isOuterProject := paths.IsManifest(t.Project) && j.dir != dir || j.rank == byConfig && j.dir != dir
	bothFormat := t.Formats != nil && j.tool.Formats != nil && j.rank < byConfig
	return j.covers(t) && !isOuterProject || bothFormat
}

// distinct keeps, of the jobs for one tool in one folder, those from the place that ranks first.
func distinct(jobs []Job) (kept []Job) {
	weight := func(j Job) int {
		switch {
		case j.Obstacle != "" && j.rank != byCheck:
			return 2 * int(byConfig+1)
		case j.isAdvisory:
			return 2*int(j.rank) + 1
		}
		return 2 * int(j.rank)
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return weight(a) - weight(b) })
	for _, j := range jobs {
		i := slices.IndexFunc(kept, func(k Job) bool {
			if j.Obstacle != "" {
				return k.name == j.name
			}
			return k.Obstacle == "" && k.dir == j.dir && (slices.Equal(k.argv, j.argv) || k.covers(j.tool) && (weight(k) < weight(j) || k.tool != j.tool))
		})
		if i < 0 {
			kept = append(kept, j)
		} else if first := kept[i].only; first != nil && j.only != nil && slices.Equal(kept[i].argv, j.argv) { // one command for two lists of files
			kept[i].only = func(file string) bool { return first(file) || j.only(file) }
		}
	}
	return kept
}

// isNamedIn reports whether one of the names is the job's, that of its program, or that of the file in which it was found.
func (j Job) isNamedIn(names []string) bool {
	program, _, _ := strings.Cut(j.name, " ")
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains([]string{j.name, j.Name(), program, j.Source}, name)
	})
}
