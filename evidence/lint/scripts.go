package lint

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
)

// The runners that belong to no language. Each line of their recipes has a shell of its own.
const (
	makeRunner = "make"
	justRunner = "just"
)

// runners has those, and the languages that have named scripts.
var runners = func() map[string]func(f *finder, dir string) linter.Scripts {
	all := map[string]func(*finder, string) linter.Scripts{makeRunner: (*finder).makeTargets, justRunner: (*finder).justRecipes}
	for _, l := range registry.All {
		if read := l.Linters.Scripts; read != nil {
			all[string(l.Name)] = func(f *finder, dir string) linter.Scripts { return read(f.Tree, dir) }
		}
	}
	return all
}()

func (f *finder) scriptsOf(runnerName, dir string) linter.Scripts {
	key := [2]string{runnerName, dir}
	if _, isRead := f.scripts[key]; !isRead && dir != "" && runners[runnerName] != nil {
		f.scripts[key] = runners[runnerName](f, dir)
	}
	return f.scripts[key]
}

// readScripts reads those scripts of a folder whose names say that they look at the source.
func (f *finder) readScripts(dir string) {
	for _, runnerName := range slices.Sorted(maps.Keys(runners)) {
		for _, name := range slices.Sorted(maps.Keys(f.scriptsOf(runnerName, dir))) {
			switch p := purposeOf(name); {
			case p == mends:
				f.named(runnerName, name, nil, newScope("the script "+name, byFixer, dir))
			case p >= inspects:
				f.named(runnerName, name, nil, newScope("the script "+name, byScript, dir))
			}
		}
	}
}

// follow reads the scripts whose names match the globs, and reports whether there is one.
func (f *finder) follow(runnerName string, globs, args []string, s scope) (found bool) {
	names := slices.Sorted(maps.Keys(f.scriptsOf(runnerName, s.dir)))
	for _, glob := range globs {
		for _, name := range names {
			if matches, _ := path.Match(glob, name); matches {
				f.named(runnerName, name, args, s)
				found = true
			}
		}
	}
	return found
}

func (f *finder) named(runnerName, name string, args []string, s scope) {
	script := strings.TrimSpace(f.scriptsOf(runnerName, s.dir)[name])
	s = s.entering(name)
	s.label, s.args = "the script "+name, args
	if runnerName != makeRunner && runnerName != justRunner || strings.HasPrefix(script, "#!") {
		if len(args) > 0 {
			script += ` "$@"`
		}
		if shell := shellOf(script); shell != nil {
			f.script(script, s, shell...)
		}
		return
	}
	lines := strings.Split(script, "\n")
	s.isSole = len(lines) == 1
	for _, line := range lines {
		inner, command := s, strings.TrimLeft(line, "@+- \t")
		inner.isAdvisory = s.isAdvisory || strings.Contains(line[:len(line)-len(command)], "-")
		f.script(command, inner, "bash")
	}
}

// followRunner reads what make, just or a manager of hooks would run, and reports whether the command is one of them.
func (f *finder) followRunner(c call, s scope) bool {
	program, args := path.Base(c.words[0]), c.words[1:]
	switch program {
	case makeRunner, justRunner:
		s = s.apart()
		if dir := linter.Value(args, "-C", "--directory"); dir != "" {
			s.dir = s.resolve(dir)
		}
		isGoal := func(arg string) bool {
			return !strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && arg != linter.Value(args, "-C", "--directory")
		}
		if !slices.ContainsFunc(args, isGoal) {
			args = []string{linter.DefaultScript}
		}
		f.follow(program, args, nil, s)
		return true
	case "pre-commit", "prek", "lefthook":
		if slices.Contains(args, "run") && s.dir != "" {
			f.readHookManagers(s)
		}
		return true
	case "lint-staged":
		return s.dir != "" && f.readLanguageHooks(s)
	}
	return false
}

// fileAmong returns the text of the first of the files that dir has.
func (f *finder) fileAmong(dir string, names ...string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return f.search.Has(dir, name) }); i >= 0 {
		return runner.Read(f.Tree, dir, names[i])
	}
	return ""
}

var (
	makeInclude    = regexp.MustCompile(`(?m)^-?include +(\S+) *$`)
	makeAssignment = regexp.MustCompile(`(?m)^([ \t]*)(?:export +|override +)?([\w.-]+)[ \t]*([:?+!]*)=[ \t]*([^#\n]*)`)
	makeRule       = regexp.MustCompile(`^(\w[\w ./-]*)::?([^=;#\n]*)(?:;(.*)|#.*)?\n?$`)
)

// makeTargets returns the recipes as shell text, with a call of make for each prerequisite.
func (f *finder) makeTargets(dir string) linter.Scripts {
	makefile := makeInclude.ReplaceAllStringFunc(f.fileAmong(dir, "GNUmakefile", "makefile", "Makefile"), func(line string) string {
		return runner.Read(f.Tree, dir, strings.Fields(line)[1])
	})
	makefile = strings.ReplaceAll(makefile, "\\\n", " ")
	vars := map[string]string{"MAKE": makeRunner, "CURDIR": "$$PWD", "PWD": "$$PWD"}
	for _, m := range makeAssignment.FindAllStringSubmatch(makefile, -1) {
		switch name, operator, value := m[2], m[3], strings.TrimSpace(m[4]); {
		case strings.HasPrefix(m[1], "\t") && (operator == "" || operator == "+"): // a line of a recipe
		case operator == "+":
			vars[name] += " " + value
		case operator == "?":
			vars[name] = cmp.Or(vars[name], value)
		case operator == "!":
			vars[name] = "$(shell)"
		default:
			vars[name] = value
		}
	}
	scripts := linter.Scripts{}
	var targets []string
	for line := range strings.Lines(makefile) {
		commands := ""
		if m := makeRule.FindStringSubmatch(line); m != nil {
			if targets = strings.Fields(m[1]); len(scripts) == 0 {
				scripts[linter.DefaultScript] = "make " + cmp.Or(vars[".DEFAULT_GOAL"], targets[0])
			}
			for _, need := range strings.Fields(expandMake(m[2], vars, 0)) {
				commands += "make " + need + "\n"
			}
			commands += expandMake(m[3], vars, 0) + "\n"
		} else if line[0] == '\t' {
			commands = expandMake(line, vars, 0)
		} else if strings.Contains(line, ":") && line[0] != '#' {
			targets = nil // a rule for files, or an assignment
		}
		for _, target := range targets {
			scripts[target] += commands
		}
	}
	return scripts
}

// opaque is shell text whose value is not known, and that keeps its statement from running.
const opaque = "$(. unknown)"

// expandMake replaces make's variables. What a function would give is opaque.
func expandMake(s string, vars map[string]string, depth int) string {
	var out strings.Builder
	for out.Len() < maxScript {
		before, after, found := strings.Cut(s, "$")
		if out.WriteString(before); !found || after == "" {
			break
		}
		name, rest := after[:1], after[1:]
		if end := closing(after); end > 0 {
			name, rest = after[1:end], after[end+1:]
		}
		const deepest = 5
		switch s = rest; {
		case name == "$":
			out.WriteString("$")
		case strings.ContainsAny(name, " :$@<^*") || name == "shell" || depth > deepest:
			out.WriteString(opaque)
		default:
			out.WriteString(expandMake(vars[name], vars, depth+1))
		}
	}
	return out.String()
}

// closing returns where the bracket that s starts with is closed, or 0.
func closing(s string) int {
	for i, open := 0, 0; i < len(s); i++ {
		switch s[i] {
		case '(', '{':
			open++
		case ')', '}':
			open--
		}
		if open <= 0 {
			return i
		}
	}
	return 0
}

var (
	justAssignment = regexp.MustCompile(`(?m)^(?:export +)?([\w-]+) *:= *["'](.*)["'] *$`)
	justRecipe     = regexp.MustCompile(`(?m)^@?([\w-]+)([^:\n]*):([^=\n].*)?\n((?:(?:[ \t].*)?\n)*)`)
	justParameter  = regexp.MustCompile(`([*+]?)\$?([\w-]+)(?:=["']([^"']*)["'])?`)
	justValue      = regexp.MustCompile(`\{\{.*?\}\}`)
)

// justRecipes is makeTargets for a justfile.
func (f *finder) justRecipes(dir string) linter.Scripts {
	justfile := strings.ReplaceAll(f.fileAmong(dir, "justfile", "Justfile", ".justfile"), "\\\n", " ") + "\n"
	scripts, global := linter.Scripts{}, map[string]string{}
	for _, m := range justAssignment.FindAllStringSubmatch(justfile, -1) {
		global[m[1]] = m[2]
	}
	for _, m := range justRecipe.FindAllStringSubmatch(justfile, -1) {
		vars := maps.Clone(global)
		for _, parameter := range justParameter.FindAllStringSubmatch(m[2], -1) {
			vars[parameter[2]] = parameter[3]
		}
		body := justValue.ReplaceAllStringFunc(strings.TrimSpace(m[4]), func(use string) string {
			if value, isSet := vars[strings.Trim(use, "{} ")]; isSet {
				return value
			}
			return opaque
		})
		needs, _, _ := strings.Cut(m[3], "#")
		for _, need := range strings.Fields(needs) {
			body += "\njust " + strings.Trim(need, "()&")
		}
		scripts[m[1]], scripts[linter.DefaultScript] = body, cmp.Or(scripts[linter.DefaultScript], "just "+m[1])
	}
	return scripts
}
