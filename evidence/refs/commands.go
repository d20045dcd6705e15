package refs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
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
	separate := path.Base(from) == "package.json" || isMakefile(from) && path.Ext(from) == "" || isJustfile(from)
	start := command{checker: c, file: from, here: separate, doubt: c.doubtOfPlace(from, file)}
	cmd := start
	for _, line := range lines {
		if separate {
			cmd = start
		}
		commands, _ := splitCommands(line.text)
		for _, words := range commands {
			if cmd.words = withoutWrappers(words); len(cmd.words) == 0 {
				continue
			}
			cmd.follow()
			if len(misses) > maxMisses || !want(line.number, line.number, cmd.words...) {
				continue
			}
			for _, m := range cmd.check() {
				m.File, m.Line, m.end, m.id, m.word = from, line.number, line.number, string(m.Kind)+" "+m.Name, m.Name
				m.Doubt = cmp.Or(m.Doubt, cmd.doubt)
				misses = append(misses, m)
			}
		}
	}
	return misses
}

// doubtOfPlace says why a file's commands may be meant for some other project.
func (c *checker) doubtOfPlace(from string, file *lang.File) string {
	name := strings.ToUpper(imports.Stem(from))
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

// withoutWrappers drops the assignments, keywords and programs that stand before the command proper.
func withoutWrappers(words []string) []string {
	for len(words) > 0 {
		switch first := words[0]; {
		case strings.Contains(first, "=") || slices.Contains([]string{"if", "then", "else", "elif", "do", "while", "!", "{", "time", "sudo", "env", "exec", "cross-env"}, first):
			words = words[1:]
		case len(words) > 2 && words[1] == "run" && slices.Contains([]string{"uv", "poetry", "pdm", "pipenv"}, first):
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
	return word != "" && word[0] != '-' && !strings.ContainsAny(word, "$*?{}[]<>%=`~,()… ") && !strings.Contains(word, "...") && word != strings.ToUpper(word)
}

func (c *command) check() []miss {
	name, arguments := c.words[0], c.words[1:]
	switch name {
	case "npm", "pnpm", "yarn", "bun":
		return c.packageScript(name, arguments)
	case "run-s", "run-p", "npm-run-all":
		return c.recipe(Script, "npm", c.manifest("package.json"), slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return !plain(word) })...)
	case "make", "just":
		return c.targets(name, arguments)
	case "npx":
		if len(arguments) > 0 && !strings.Contains(arguments[0], "@") {
			return c.program(arguments[0])
		}
	case "python", "python3", "node", "tsx", "ts-node", "bash", "sh", "source", ".", "ruby", "pytest":
		if len(arguments) > 1 && arguments[0] == "-m" {
			return c.pythonModule(arguments[1])
		}
		if len(arguments) > 0 {
			script, _, _ := strings.Cut(arguments[0], "::")
			return c.script(script)
		}
	case "go":
		if len(arguments) > 1 && (arguments[0] == "run" || arguments[0] == "build") && strings.HasPrefix(arguments[1], "./") {
			return c.script(arguments[1])
		}
	default:
		if strings.Contains(name, "/") {
			return c.script(name)
		}
		return c.program(name)
	}
	return nil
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

func (c *command) packageScript(manager string, arguments []string) []miss {
	manifest := c.manifest("package.json")
	var operands []string
	for i := 0; i < len(arguments) && arguments[i] != "--"; i++ {
		switch word := arguments[i]; {
		case word == "--if-present":
			return nil
		case slices.Contains([]string{"--filter", "-F", "-C", "--dir", "--cwd", "--prefix", "--workspace", "workspace"}, word) || word == "-w" && manager == "npm":
			manifest = ""
			i++
		case strings.HasPrefix(word, "-"):
			if word != "-s" && word != "--silent" {
				manifest = ""
			}
		default:
			operands = append(operands, word)
		}
	}
	explicit := len(operands) > 0 && (operands[0] == "run" || operands[0] == "run-script")
	if explicit {
		operands = operands[1:]
	}
	if len(operands) == 0 || !plain(operands[0]) || strings.ContainsAny(operands[0], "/.") || operands[0] == "env" {
		return nil
	}
	name := operands[0]
	if !explicit && name != "test" && (manager == "npm" || strings.Contains(managerCommands, " "+name+" ")) || manager == "bun" && !explicit {
		return nil
	}
	if manager == "yarn" && strings.Contains(name, ":") { // Yarn finds these in any workspace.
		manifest = ""
	}
	misses := c.recipe(Script, "npm", manifest, name)
	if len(misses) > 0 && manager != "npm" && (manager != "pnpm" || !explicit) && !strings.Contains(name, ":") { // These run a dependency's program too.
		if c.suppliesProgram(c.file, name) {
			return nil
		}
		misses[0].Doubt = "it may be a dependency's program"
	}
	return misses
}

const managerCommands = " add audit approve-builds bin cache ci config constraints create dedupe deploy dlx doctor env exec explain fetch global help i import info init" +
	" install licenses link list ln login logout ls node npm outdated pack patch patch-commit plugin policies prune publish rebuild recursive remove rm root self-update" +
	" set setup start store uninstall unlink unplug up update upgrade upgrade-interactive version view why workspaces "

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

// script checks a file that is run. Its folder is seldom known, so a file anywhere whose path ends so will do.
func (c *command) script(name string) []miss {
	wanted := path.Join(path.Dir(c.file), name)
	clean := strings.TrimLeft(path.Clean(name), "./")
	first, _, nested := strings.Cut(path.Clean(name), "/")
	inProject := nested && (len(c.Under(first)) > 0 || len(c.Under(path.Join(path.Dir(c.file), first))) > 0)
	if !plain(name) || path.IsAbs(name) || clean == "" || text.ContainsOneOf(name, "node_modules", "venv", ":") || c.Opaque(wanted) ||
		!inProject && (!paths.IsCode(name) || !nested && (paths.IsDoc(c.file) || registry.Of(c.file).Name != "")) {
		return nil
	}
	if !c.here && len(c.Under(first)) > 0 {
		wanted = path.Clean(name)
	}
	// Node adds an extension, and Go takes a folder.
	if c.Locate(path.Join(path.Dir(wanted), "_.js"), lang.Import{Path: "./" + path.Base(wanted)}).Status != imports.Missing || len(c.Under(wanted)) > 0 ||
		!c.here && slices.ContainsFunc(c.Named(path.Base(name)), func(file string) bool { return strings.HasSuffix(file, clean) }) {
		return nil
	}
	m := miss{Problem: Problem{Kind: Script, Name: name, Nearest: c.nearestPath(strings.TrimSuffix(wanted, path.Ext(wanted)), c.file)}}
	source := string(c.Read(c.file))
	switch {
	case c.ignores(wanted):
		return nil
	case !paths.IsCode(name) && c.words[0] != "go", text.ContainsOneOf(source, "-o "+name, "> "+name, "-o "+clean, "> "+clean, "\n"+clean+":", "curl ", "wget "):
		m.Doubt = "an earlier step may write it"
	case !inProject && paths.IsDoc(c.file):
		m.Doubt = "the page may speak of the reader's own project"
	}
	return []miss{m}
}

func (c *command) pythonModule(name string) []miss {
	from := path.Join(path.Dir(c.file), "_.py")
	imp := lang.Import{Path: name}
	if t := c.Locate(from, imp); plain(name) && t.Status == imports.Missing && t.Package == "" {
		return []miss{c.missingModule(from, imp, t)}
	}
	return nil
}

// program checks a program that a script or a recipe starts. Pages and CI jobs run on machines that are not this one.
func (c *command) program(name string) []miss {
	if paths.IsDoc(c.file) || !c.here && path.Ext(c.file) != ".sh" && registry.Of(c.file).Name == "" && c.words[0] != "npx" ||
		!plain(name) || strings.ContainsAny(name, ":/.") || strings.Contains(shellWords, " "+name+" ") || path.Ext(c.file) == ".sh" && len(c.words) == 1 {
		return nil
	}
	return []miss{{Problem: Problem{Kind: Program, Name: name, Doubt: "it may be installed where the command runs"}}}
}

const shellWords = " alias break case command continue cd declare done echo esac eval exit export false fi for function getopts hash local popd printf pushd read readonly" +
	" return select set shift shopt test trap true type ulimit umask unset until wait "

// suppliesProgram reports whether a manifest or a lock file above from mentions a program.
func (c *checker) suppliesProgram(from, name string) bool {
	for dir := range imports.Up(path.Dir(from)) {
		for _, file := range c.In(dir) {
			if paths.IsLockfile(file) && delta.HasWord(c.Read(file), name) || imports.Ecosystem(file) != "" && slices.ContainsFunc(c.Declared(file), func(d imports.Dependency) bool {
				return delta.HasWord([]byte(d.Name), name) || d.Name == "typescript" && name == "tsc"
			}) {
				return true
			}
		}
	}
	return false
}

// lacksProgram reports whether a program is not installed, and nothing but the command itself speaks of it.
func (f *finder) lacksProgram(m miss) bool {
	if !f.wrote(m.File, m.Line, m.end) || f.host.hasProgram(m.File, m.Name) || f.new.suppliesProgram(m.File, m.Name) || len(f.Old.Containing(m.Name)) > 0 {
		return false
	}
	mentions := 0
	for _, file := range f.New.Containing(m.Name) {
		mentions += strings.Count(string(f.New.Read(file)), m.Name)
	}
	return mentions <= 1
}
