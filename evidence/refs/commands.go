package refs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/shellscript"
	"gateloop/internal/text"
)

// What the tools of all languages add to the shell's.
var (
	interpreters   = registry.Gather(func(l *lang.Language) []string { return l.References.Commands.Interpreters }, "bash", "sh", "source", ".")
	programFolders = registry.Gather(func(l *lang.Language) []string { return l.References.Commands.ProgramFolders })
	launchers      = registry.Gather(func(l *lang.Language) []string { return l.References.Commands.Launchers },
		"sudo", "env", "exec")
)

// A command is one simple command, with what is known of where it runs.
type command struct {
	*checker
	file  string
	words []string
	// here means that it runs in the file's own folder, as a script or a recipe does.
	here bool
	// doubt is set where it may run in some other project.
	doubt string
}

func (c *checker) checkCommands(from string, file *lang.File, want filter) (misses []miss) {
	var lines []commandLine
	if read := commandReader(from); read != nil {
		lines = read(c, from)
	}
	for _, key := range file.Keys {
		if key.Kind == lang.KeyCommand {
			lines = append(lines, commandLine{key.Line, key.Name})
		}
	}
	if len(lines) == 0 {
		return nil
	}
	// Each script and each line of a recipe has a shell of its own.
	separate := scriptsOf(from) != nil || isMakefile(from) && path.Ext(from) == "" || isJustfile(from)
	start := command{checker: c, file: from, here: separate, doubt: c.doubtOfPlace(from, file)}
	cmd := start
	for _, line := range lines {
		if separate {
			cmd = start
		}
		for _, parsed := range shellscript.Commands(line.text) {
			number := line.number + parsed.Line
			if cmd.words = withoutWrappers(parsed.Words); len(cmd.words) == 0 {
				continue
			}
			cmd.follow()
			if len(misses) > maxMisses || !want(number, number, cmd.words...) {
				continue
			}
			for _, m := range cmd.check() {
				m.File, m.Line, m.end, m.id, m.word = from, number, number, string(m.Kind)+" "+m.Name, m.Name
				m.Doubt = cmp.Or(m.Doubt, cmd.doubt)
				misses = append(misses, m)
			}
		}
	}
	return misses
}

// doubtOfPlace says why a file's commands may be meant for some other project.
func (c *checker) doubtOfPlace(from string, file *lang.File) string {
	name := strings.ToUpper(lang.Stem(from))
	switch {
	case file.Language != "":
		return "the program may run it in another folder"
	case paths.IsDoc(from) && !slices.Contains([]string{"README", "CONTRIBUTING", "AGENTS", "CLAUDE", "DEVELOPING", "DEVELOPMENT", "HACKING"}, name):
		return "the page may speak of the reader's own project"
	case text.ContainsOneOf(string(c.Read(from)), "repository:", "WORKDIR ") && !paths.IsDoc(from):
		return "it may run in another checkout"
	}
	return ""
}

// withoutWrappers drops the assignments and programs that stand before the command proper.
func withoutWrappers(words []string) []string {
	for len(words) > 0 {
		switch first := words[0]; {
		case strings.Contains(first, "=") || slices.Contains(launchers, first):
			words = words[1:]
		case len(words) > 2 && slices.Contains(launchers, first+" "+words[1]):
			words = words[2:]
		default:
			return words
		}
	}
	return nil
}

// follow notes a command that takes the later ones elsewhere.
func (c *command) follow() {
	if name := c.words[0]; name == "cd" || name == "pushd" {
		c.here = false
		dir := c.words[len(c.words)-1]
		if !text.ContainsOneOf(dir, "dirname", "rev-parse") && len(c.Under(path.Clean(dir))) == 0 && len(c.Under(path.Join(path.Dir(c.file), dir))) == 0 {
			c.doubt = "it may run in a folder outside the repository"
		}
	}
}

// plain reports whether a word is a name as it stands, and no flag, pattern, variable or placeholder.
func plain(word string) bool {
	isPlaceholder := strings.Contains(word, "...") || word == strings.ToUpper(word)
	return !isPlaceholder && word[0] != '-' && !strings.ContainsAny(word, "$*?{}[]<>%=`~,()… ")
}

func (c *command) check() []miss {
	name, arguments := c.words[0], c.words[1:]
	for _, l := range registry.All {
		if read := l.References.Commands.Read; read != nil {
			if run, known := read(name, arguments); known {
				return c.invocation(l, run)
			}
		}
	}
	switch isInterpreter := slices.Contains(interpreters, name); {
	case name == "make" || name == "just":
		return c.targets(name, arguments)
	case isInterpreter && len(arguments) > 0:
		return c.script(arguments[0], false)
	case isInterpreter:
		return nil
	case strings.Contains(name, "/"):
		return c.script(name, false)
	}
	// Pages and CI jobs run on machines that are not this one.
	if runsOnHost := c.here || path.Ext(c.file) == ".sh" || registry.HasParser(c.file); !runsOnHost {
		return nil
	}
	return c.program(name)
}

// invocation checks what one of a language's tools is told to run.
func (c *command) invocation(language *lang.Language, run lang.Invocation) []miss {
	switch {
	case len(run.Scripts) > 0:
		return c.packageScripts(language.References.Commands.ScriptFile, run)
	case run.File != "" || run.Package != "":
		return c.script(run.File+run.Package, run.Package != "")
	case plain(run.Module):
		r := lang.Reference{Project: c.Project, From: path.Join(path.Dir(c.file), "_"+language.Extensions[0]), Import: lang.Import{Path: run.Module}}
		if r.Target = c.Locate(r.From, r.Import); r.Target.Status == lang.Missing && r.Target.Package == "" {
			return c.missingModule(r)
		}
	}
	return c.program(run.Program)
}

// manifest returns the one file that the command will read, or "" if its folder is not known.
func (c *command) manifest(names ...string) string {
	for _, name := range names {
		if file := path.Join(path.Dir(c.file), name); c.here && c.Has(file) {
			return file
		}
	}
	return ""
}

func (c *command) recipe(kind Kind, runner, manifest string, names ...string) (misses []miss) {
	for _, name := range names {
		r := c.recipesOf(runner, manifest)
		// A page that shows how to define a script speaks of that one.
		if r.has(name) || paths.IsDoc(c.file) && text.ContainsOneOf(string(c.Read(c.file)), `"`+name+`":`, "\n"+name+":") {
			continue
		}
		p := Problem{Kind: kind, Name: name, In: r.file, Nearest: text.Nearest(name, r.names)}
		if r.open {
			p.Doubt = "the build can define targets that its text does not show"
		} else if r.file == "" && paths.IsDoc(c.file) {
			p.Doubt = "the page may speak of the reader's own project"
		}
		misses = append(misses, miss{Problem: p})
	}
	return misses
}

func (c *command) packageScripts(scriptFile string, run lang.Invocation) []miss {
	manifest := ""
	if !run.Elsewhere {
		manifest = c.manifest(scriptFile)
	}
	misses := c.recipe(Script, scriptFile, manifest, slices.DeleteFunc(slices.Clone(run.Scripts), func(word string) bool { return !plain(word) })...)
	if len(misses) > 0 && run.MayBeProgram {
		if c.suppliesProgram(c.file, misses[0].Name) {
			return nil
		}
		misses[0].Doubt = "it may be a dependency's program"
	}
	return misses
}

func (c *command) targets(runner string, arguments []string) []miss {
	manifest := c.manifest("GNUmakefile", "makefile", "Makefile")
	if runner == "just" {
		manifest, arguments = c.manifest("justfile", "Justfile", ".justfile"), arguments[:min(len(arguments), 1)]
	}
	var names []string
	for i := 0; i < len(arguments); i++ {
		switch word := arguments[i]; {
		case word == "-C" || word == "-f":
			i++
			fallthrough
		case strings.HasPrefix(word, "-C") || strings.HasPrefix(word, "--directory") || strings.HasPrefix(word, "--file"):
			manifest = ""
			if i < len(arguments) && !c.Has(path.Join(arguments[i], "Makefile")) && !c.Has(path.Join(path.Dir(c.file), arguments[i], "Makefile")) {
				return nil
			}
		case slices.Contains([]string{"sure", "it", "a", "an", "the", "this", "use", "changes", "your"}, word): // prose
			return nil
		case plain(word) && !strings.ContainsAny(word, "/."): // A file can be made by a built-in rule.
			names = append(names, word)
		}
	}
	return c.recipe(Target, runner, manifest, names...)
}

// script checks a file, or a folder of source, that is run. Where it is run is seldom known, so any file whose path ends so will do.
func (c *command) script(name string, isSource bool) []miss {
	wanted := path.Join(path.Dir(c.file), name)
	clean := strings.TrimLeft(path.Clean(name), "./")
	first, _, nested := strings.Cut(path.Clean(name), "/")
	inProject := nested && (len(c.Under(first)) > 0 || len(c.Under(path.Join(path.Dir(c.file), first))) > 0)
	isInstalled := slices.ContainsFunc(programFolders, func(folder string) bool { return strings.Contains(name, path.Dir(folder)) })
	isOutside := path.IsAbs(name) || isInstalled || strings.Contains(name, ":") || c.Opaque(wanted)
	mayBeExample := !nested && (paths.IsDoc(c.file) || registry.HasParser(c.file))
	isOwn := inProject || paths.IsCode(name) && !mayBeExample
	if !isOwn || isOutside || !plain(name) || clean == "" {
		return nil
	}
	if !c.here && len(c.Under(first)) > 0 {
		wanted = path.Clean(name)
	}
	mayRun := func(l *lang.Language) bool {
		return l.References.Commands.MayRun != nil && l.References.Commands.MayRun(c.Project, wanted)
	}
	isElsewhere := !c.here && slices.ContainsFunc(c.Named(path.Base(name)), func(file string) bool { return strings.HasSuffix(file, clean) })
	if c.Has(wanted) || len(c.Under(wanted)) > 0 || isElsewhere || slices.ContainsFunc(registry.All, mayRun) {
		return nil
	}
	m := miss{Problem: Problem{Kind: Script, Name: name, Nearest: c.nearestPath(strings.TrimSuffix(wanted, path.Ext(wanted)), c.file)}}
	source := string(c.Read(c.file))
	switch {
	case c.Ignores(wanted):
		return nil
	case !paths.IsCode(name) && !isSource, text.ContainsOneOf(source, "-o "+name, "> "+name, "-o "+clean, "> "+clean, "\n"+clean+":", "curl ", "wget "):
		m.Doubt = "an earlier step may write it"
	case !inProject && paths.IsDoc(c.file):
		m.Doubt = "the page may speak of the reader's own project"
	}
	return []miss{m}
}

// program checks a program that a script or a recipe starts.
func (c *command) program(name string) []miss {
	isProgram := plain(name) && !strings.ContainsAny(name, ":/.") && !shellWords.Has(name)
	mayBeFunction := path.Ext(c.file) == ".sh" && len(c.words) == 1
	if !isProgram || mayBeFunction || paths.IsDoc(c.file) {
		return nil
	}
	return []miss{{Problem: Problem{Kind: Program, Name: name, Doubt: "it may be installed where the command runs"}}}
}

const shellWords lang.WordSet = `alias break case command continue cd declare done echo esac eval exit export false fi for function getopts hash local popd
	printf pushd read readonly return select set shift shopt test trap true type ulimit umask unset until wait`

// suppliesProgram reports whether a manifest or a lock file above from mentions a program.
func (c *checker) suppliesProgram(from, name string) bool {
	for dir := range lang.Up(path.Dir(from)) {
		for _, file := range c.In(dir) {
			supplies := func(d lang.Dependency) bool {
				return text.HasWord([]byte(d.Name), name) || registry.Ecosystem(file).References.Commands.ProgramOf[d.Name] == name
			}
			if paths.IsLockfile(file) && text.HasWord(c.Read(file), name) || slices.ContainsFunc(c.Declared(file), supplies) {
				return true
			}
		}
	}
	return false
}

// lacksProgram reports whether a program is not installed, and nothing but the command itself speaks of it.
func (f *finder) lacksProgram(m miss) bool {
	if !f.wrote(m.File, m.Line, m.end) || hasProgram(f.host, m.File, m.Name) || f.new.suppliesProgram(m.File, m.Name) || len(f.Old.Containing(m.Name)) > 0 {
		return false
	}
	mentions := 0
	for _, file := range f.New.Containing(m.Name) {
		mentions += strings.Count(string(f.New.Read(file)), m.Name)
	}
	return mentions <= 1
}
