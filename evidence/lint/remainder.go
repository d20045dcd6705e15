package lint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

const (
	// readers look at the project's files. builtins only compute and print. gitReaders are git's commands that change nothing.
	readers  lang.WordSet = "git grep egrep fgrep rg awk sed find diff cmp wc cat head tail file stat du ls jq"
	builtins lang.WordSet = `: [ test true false echo printf exit return break continue shift set unset read cd pwd type which hash
basename dirname realpath readlink cut tr sort uniq expr seq tput`
	gitReaders lang.WordSet = "diff diff-index diff-files diff-tree ls-files ls-tree grep show cat-file rev-parse status log check-attr check-ignore"
)

// A remainder is the part of a script that only reads, and so may run as it is. Its tools run apart, and all else never.
type remainder struct {
	text strings.Builder
	// lacks has the variables that were set by what is left out. functions has those that are kept.
	lacks          map[string]bool
	functions      []string
	reads, mayFail bool
}

// judges reports whether the remainder looks at the project, and can refuse it.
func (r *remainder) judges() bool { return r.reads && r.mayFail }

// add takes in the next statement, and reports whether that loses a part which could refuse the project.
func (r *remainder) add(st *syntax.Stmt) (lost bool) {
	lost = r.addPart(st)
	r.text.WriteString("\n")
	return lost
}

func (r *remainder) addPart(st *syntax.Stmt) (lost bool) {
	b := r.inspect(st)
	both, isBinary := st.Cmd.(*syntax.BinaryCmd)
	switch {
	case b.onlyReads:
		_ = syntax.NewPrinter().Print(&r.text, st) // a builder takes all
		r.reads, r.mayFail = r.reads || b.reads, r.mayFail || b.exits || b.reads && len(b.sets) == 0 && endsInReader(st)
		r.functions = append(r.functions, b.defines...)
		return false
	case isBinary && both.Op == syntax.AndStmt && !st.Negated && !r.inspect(both.Y).exits:
		lost = r.addPart(both.X)
		r.text.WriteString(" && ")
		return r.addPart(both.Y) || lost
	}
	for _, name := range b.sets {
		r.lacks[name] = true
	}
	r.text.WriteString("true")
	return b.reads && b.exits
}

// endsInReader reports whether a statement's status is that of a look at the project.
func endsInReader(st *syntax.Stmt) bool {
	if both, is := st.Cmd.(*syntax.BinaryCmd); is {
		return endsInReader(both.Y)
	}
	words := literalWords(st)
	return len(words) > 0 && (readers.Has(words[0]) || slices.Contains([]string{"test", "[", "xargs"}, words[0]))
}

// behaviour is what a statement does.
type behaviour struct {
	onlyReads, reads, exits bool
	sets, defines           []string
}

func (r *remainder) inspect(st *syntax.Stmt) behaviour {
	b := behaviour{onlyReads: true}
	syntax.Walk(st, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil {
				b.sets = append(b.sets, n.Name.Value)
			}
		case *syntax.FuncDecl:
			if n.Name != nil {
				b.defines = append(b.defines, n.Name.Value)
			}
		case *syntax.ParamExp:
			b.onlyReads = b.onlyReads && (n.Param == nil || !r.lacks[n.Param.Value])
		case *syntax.Redirect:
			b.onlyReads = b.onlyReads && !writesFile(n)
		case *syntax.Stmt:
			if words := literalWords(n); len(words) > 0 {
				b.onlyReads = b.onlyReads && (onlyReads(words) || slices.Contains(r.functions, words[0]))
				b.reads = b.reads || readers.Has(words[0])
				b.exits = b.exits || words[0] == "false" || words[0] == "exit" && len(words) > 1 && words[1] != "0"
			}
		}
		return true
	})
	return b
}

func writesFile(r *syntax.Redirect) bool {
	target := scope{state: &state{}}.text(r.Word.Parts)
	isStream := slices.Contains([]string{"1", "2", "-", "/dev/null", "/dev/stderr", "/dev/stdout"}, target)
	return strings.Contains(r.Op.String(), ">") && !isStream || strings.HasPrefix(target, "/dev/") && !isStream
}

// onlyReads reports whether a command changes nothing, and starts nothing that might.
func onlyReads(words []string) bool {
	if inner := unwrap(words); len(inner) != len(words) {
		return len(inner) == 0 || onlyReads(inner)
	}
	args := words[1:]
	switch program := words[0]; program {
	case "command":
		return runner.HasFlag(args, "-v", "-V")
	case "git":
		rest := linter.SkipFlags(args, "-C")
		return len(rest) > 0 && gitReaders.Has(rest[0]) && !runner.HasFlag(args, "--output")
	case "sed":
		return !slices.ContainsFunc(args, func(arg string) bool { return text.HasAnyPrefix(arg, "-i", "--in-place") })
	case "awk":
		return !text.ContainsOneOf(strings.Join(args, " "), "system", `| "`, `|"`, `> "`, `>"`, "getline")
	case "find":
		return !runner.HasFlag(args, "-delete", "-ok", "-okdir", "-fprint", "-fprintf")
	case "sort":
		return !runner.HasFlag(args, "-o", "--output")
	default:
		return readers.Has(program) || builtins.Has(program)
	}
}

// unwrap returns the command that a system program only starts, or else words.
func unwrap(words []string) []string {
	args := words[1:]
	switch path.Base(words[0]) {
	case "exec", "time", "nice", "env":
		return linter.SkipFlags(args, "-n", "-u")
	case "timeout":
		if rest := linter.SkipFlags(args, "-k", "-s"); len(rest) > 0 {
			return rest[1:]
		}
	case "xargs":
		if rest := linter.SkipFlags(args, "-n", "-P", "-I", "-L", "-d"); len(rest) > 0 {
			return rest
		}
		return nil
	case "find":
		isExec := func(arg string) bool { return arg == "-exec" || arg == "-execdir" }
		if i := slices.IndexFunc(args, isExec); i >= 0 && !slices.ContainsFunc(args[i+1:], isExec) && !slices.Contains(args, "-delete") {
			return runner.Without(args[i+1:], ";", "+")
		} else if i >= 0 {
			return []string{unknown}
		}
	}
	return words
}

// addRemainder adds the job that runs shell text, with the script's own name and arguments.
func (f *finder) addRemainder(script string, s scope, shell []string) {
	if s.dir == "" {
		return
	}
	if len(shell) == 0 {
		shell = []string{"sh"}
	}
	j := s.job(s.label)
	j.isRemainder = true
	flags := "-c"
	if slices.ContainsFunc(shell[1:], func(flag string) bool { return strings.HasPrefix(flag, "-e") }) {
		flags = "-ec"
	}
	j.argv = slices.Concat([]string{shell[0], flags, script, relative(s.dir, s.resolve(cmp.Or(s.vars["0"], "sh")))}, s.args)
	j.takesFiles = slices.Contains(j.argv, changedFiles)
	j.argv = slices.DeleteFunc(j.argv, func(word string) bool { return strings.Contains(word, "\x00") })
	f.jobs = append(f.jobs, j)
}
