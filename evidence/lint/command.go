package lint

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// A call is a command of a script.
type call struct {
	words []string
	// launcher has the words that stay before it, env its variables, and globs those of its words that a shell would expand.
	launcher, env, globs []string
	// program, if set, is the path at which the user says that the tool is.
	program string
}

// chores are programs that check nothing, so that nobody need be told that they did not run.
const chores lang.WordSet = ". source export trap command mkdir mktemp rm cp mv ln touch chmod tee sleep date curl wget tar popd commitlint"

// taskRunners start what we cannot read, and may download it.
var taskRunners = registry.Gather(func(l *lang.Language) []string { return l.Linters.TaskRunners },
	"task", "mise", "bazel", "docker", "podman", "nix", "earthly", "dagger", "trunk")

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// command finds what one command runs.
func (f *finder) command(c call, s scope) {
	c.words = slices.Clone(c.words)
	for i, word := range c.words {
		if s.dir != "" {
			c.words[i] = strings.ReplaceAll(word, top, relative(s.dir, "."))
		}
	}
	for len(c.words) > 0 && assignment.MatchString(c.words[0]) {
		if !strings.Contains(c.words[0], "\x00") && !strings.HasPrefix(c.words[0], "PATH=") {
			c.env = append(c.env, c.words[0])
		}
		c.words = c.words[1:]
	}
	if s.depth++; len(c.words) == 0 || s.depth > maxDepth*3 {
		return
	}
	if inner := unwrap(c.words); len(inner) != len(c.words) {
		if c.words[0] == "xargs" || c.words[0] == "find" {
			inner = append(runner.Without(inner, "{}"), unknown)
		}
		c.words = inner
		f.command(c, s)
		return
	}
	if t, args := recognise(c.words); t != nil {
		c.words = args
		f.addTool(t, c, s)
		return
	}
	isOpaque := slices.Contains(taskRunners, path.Base(c.words[0]))
	if !f.followRunner(c, s) && (isOpaque || !f.followLauncher(c, s) && !f.followShell(c, s)) {
		f.addOther(c, s)
	}
}

func (s scope) job(name string) Job {
	return Job{Source: s.source, name: name, dir: cmp.Or(s.dir, "."), only: s.only, rank: s.rank, isAdvisory: s.isAdvisory, isHook: s.isHook}
}

func (f *finder) cannotRun(name, obstacle string, s scope) {
	j := s.job(name)
	j.Obstacle = obstacle
	f.jobs = append(f.jobs, j)
}

// addTool adds a run of t with the call's words as its arguments.
func (f *finder) addTool(t *linter.Tool, c call, s scope) {
	if runner.HasFlag(c.words, "--version", "-version", "--help", "-h", "--init", "--print-config", "--showConfig", "--clean") {
		return
	}
	j := s.job(t.Name)
	args, writes := checking(t, c.words)
	switch {
	case writes && s.isAside: // as after a generator
		return
	case s.dir == "":
		f.cannotRun(t.Name, "its folder is not known", s)
		return
	case s.rank == byCheck && (writes || t.FailsByOutput && !s.isAside):
		j.rank = byFixer // the check cannot fail by it
	case writes && s.rank != byUser && s.rank != byConfig:
		j.rank = byFixer
	}
	name := strings.Fields(t.Name)
	name[0] = cmp.Or(c.program, name[0])
	j.tool, j.argv, j.env, j.globs = t, slices.Concat(c.launcher, name), c.env, c.globs
	for _, arg := range args {
		if !strings.Contains(arg, "\x00") {
			j.argv = append(j.argv, arg)
		} else if arg[0] != '-' {
			j.takesFiles = true
		}
	}
	if j.takesFiles && t.Project != "" {
		j.argv, j.takesFiles = append(j.argv, t.Whole...), false
	}
	for _, name := range t.Variables {
		if value, isSet := s.vars[name]; isSet && !strings.Contains(value, "\x00") {
			j.env = append(j.env, name+"="+value)
		}
	}
	f.jobs = append(f.jobs, j)
}

// followLauncher reads what a language's launcher or script runner starts, and reports whether the command is one.
func (f *finder) followLauncher(c call, s scope) bool {
	for _, l := range registry.Known {
		if l.Linters.Read == nil {
			continue
		}
		started, known := l.Linters.Read(c.words)
		if !known {
			continue
		}
		if s = s.apart(); started.Dir != "" {
			s.dir = s.resolve(started.Dir)
		}
		if !f.follow(string(l.Name), started.Scripts, started.Args, s) {
			c.words, c.launcher = started.Command, slices.Concat(c.launcher, started.Launcher)
			f.command(c, s)
		}
		return true
	}
	return false
}

// followShell reads the script that a command hands to a shell, and reports whether it does.
func (f *finder) followShell(c call, s scope) bool {
	words, shell := c.words, []string(nil)
	if isShell(words[0]) {
		rest := linter.SkipFlags(words[1:], "-o")
		if len(rest) == 0 {
			return true
		}
		shell, words = slices.Concat([]string{path.Base(words[0])}, words[1:len(words)-len(rest)]), rest
		if slices.ContainsFunc(shell[1:], func(flag string) bool { return strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c") }) {
			s.args = words[min(2, len(words)):]
			f.script(strings.ReplaceAll(words[0], unknown, opaque), s, shell...)
			return true
		}
	} else if !strings.Contains(words[0], "/") || len(c.launcher) > 0 {
		return false
	}
	file := s.resolve(words[0])
	content := ""
	if file != "" {
		content = runner.Read(f.Tree, file)
	}
	if shell == nil && content != "" {
		shell = shellOf(content)
	}
	if shell == nil || content == "" {
		return false
	}
	inner := s.entering(path.Base(file))
	if purposeOf(path.Base(file)) == unsaid && s.isSole { // it stands for its caller
		inner.lints, inner.isHook = s.lints, s.isHook
	}
	f.scriptFile(file, words[1:], inner, shell...)
	return true
}

// entering returns the scope of a script that s starts. It is a linter's if its name says so, or says that it checks where s is one.
func (s scope) entering(name string) scope {
	p := purposeOf(name)
	s.lints, s.isHook = p == lints || p == inspects && s.lints, p >= inspects && s.isHook
	s.isAside, s.isSole = p == otherWork || p == unsaid, true
	return s
}

// addOther takes a command that is no tool of ours. It runs only where the project says that it lints.
func (f *finder) addOther(c call, s scope) {
	program, argv := path.Base(c.words[0]), slices.Concat(c.launcher, c.words)
	if builtins.Has(program) || readers.Has(program) || chores.Has(program) || strings.Contains(program, "\x00") || runsTests(argv) {
		return
	}
	file, name := f.programFile(c, s), shortName(argv)
	p := purposeOf(name)
	isCheck := p == lints || p == inspects && (s.lints || s.isHook) || p == unsaid && s.lints && s.isSole
	// Another's program needs more: both names say so, or it is all that a lint script does.
	isDeclared := s.lints && (p == lints || s.isSole && !s.isHook)
	isUnknown := func(word string) bool { return word != changedFiles && strings.Contains(word, "\x00") }
	switch {
	case p == otherWork, p == mends, !isCheck && !s.lints && !s.isHook, s.isAside && file == "":
	case !isCheck, file == "" && !isDeclared, slices.Contains(taskRunners, program),
		s.isBranch, s.dir == "", slices.ContainsFunc(argv, isUnknown), hasOtherWork(c.words[1:]):
		f.cannotRun(name, "not known to only check", s)
	default:
		j := s.job(name)
		j.argv, j.env, j.globs, j.program = runner.Without(argv, "--fix", "--write", changedFiles), c.env, c.globs, file
		j.takesFiles = slices.Contains(argv, changedFiles)
		f.jobs = append(f.jobs, j)
	}
}

func hasOtherWork(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return shippingWords.Has(strings.TrimLeft(arg, "-")) })
}

func runsTests(argv []string) bool {
	c, err := checks.FromCommand(proc.Join(argv), "", checks.Detected)
	return err == nil && c.Runner != "" && !c.IsScript() && purposeOf(shortName(argv)) != lints
}

// programFile returns the file or the folder of the tree that a command runs, or "".
func (f *finder) programFile(c call, s scope) string {
	word := c.words[0]
	isInterpreted := registry.IsInterpreter(word) || slices.Contains(interpreters, word)
	switch rest := linter.SkipFlags(c.words[1:]); {
	case isInterpreted && len(rest) > 0:
		word = rest[0]
	case len(c.launcher) == 0 && !strings.Contains(word, "/"):
		return ""
	}
	if file := s.resolve(word); file != "" && runner.Exists(f.Tree, file) {
		return file
	}
	return ""
}

var interpreters = registry.Gather(func(l *lang.Language) []string { return l.References.Commands.Interpreters })

// shortName returns a command's first words, up to its first operand.
func shortName(argv []string) string {
	words := []string{argv[0]}
	rest := linter.SkipFlags(argv[1:])
	if len(rest) > 1 && rest[0] == "run" {
		words, rest = append(words, rest[0]), linter.SkipFlags(rest[1:])
	}
	isOwnFile := strings.Contains(argv[0], "/") && !registry.IsInterpreter(argv[0]) && !slices.Contains(taskRunners, path.Base(argv[0]))
	if len(rest) > 0 && !isOwnFile && !strings.Contains(rest[0], "\x00") {
		words = append(words, rest[0])
	}
	const longest = 80
	return text.Clip(text.Line(strings.Join(words, " ")), longest)
}
