package lint

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gateloop/evidence/lang/runner"
)

// Marks in words, for what is not known until a script runs.
const (
	unknown      = "\x00?"
	changedFiles = "\x00files"
	// top stands for the tree's root at the start of an absolute path.
	top = "/\x00top"
)

const (
	maxScript = 256 << 10 // bytes
	maxSteps  = 5000
	maxDepth  = 12
)

// A scope is the place of a command: in which script it stands, and what that is known to be for.
type scope struct {
	*state
	source string
	rank   rank
	// label names the script.
	label string
	// lints is set in a script that the project calls its linter, and isHook in one that runs before a commit.
	lints, isHook bool
	// isAside is set in a script that is for other work, isAdvisory where a failure fails nothing, and isBranch where a command may not be reached.
	isAside, isAdvisory, isBranch bool
	// isSole is set for the only command of a script.
	isSole bool
	args   []string
	only   func(file string) bool
	depth  int
}

// state is what a command leaves for those after it. dir is "" once it is not known.
type state struct {
	dir  string
	vars map[string]string
}

func newScope(source string, r rank, dir string) scope {
	return scope{state: &state{dir, map[string]string{"GITHUB_WORKSPACE": top, "CI_PROJECT_DIR": top}}, source: source, label: source, rank: r}
}

// apart returns s for a new process.
func (s scope) apart() scope {
	s.state = &state{s.dir, maps.Clone(s.vars)}
	return s
}

// resolve returns the path in the tree that a word means, or "".
func (s scope) resolve(word string) string {
	if rest, isAbsolute := strings.CutPrefix(word, top); isAbsolute {
		word = "./" + rest
	} else if s.dir == "" || path.IsAbs(word) {
		return ""
	} else {
		word = path.Join(s.dir, word)
	}
	if strings.Contains(word, "\x00") || !filepath.IsLocal(word) {
		return ""
	}
	return path.Clean(word)
}

func relative(dir, file string) string {
	rel, _ := filepath.Rel(dir, file) // both are relative to the root
	return rel
}

// script reads shell text. shell has the program and the flags that would run it.
func (f *finder) script(source string, s scope, shell ...string) {
	f.steps, s.depth = f.steps+1, s.depth+1
	if f.steps > maxSteps || s.depth > maxDepth {
		return
	}
	s = s.apart()
	file, err := syntax.NewParser().Parse(strings.NewReader(source[:min(len(source), maxScript)]), "")
	if err != nil {
		if s.lints || s.isHook {
			f.cannotRun(s.label, "it cannot be read as a shell script", s)
		}
		return
	}
	start, rest := s.apart(), remainder{lacks: map[string]bool{}}
	if len(file.Stmts) == 1 {
		_, isCall := file.Stmts[0].Cmd.(*syntax.CallExpr)
		s.isSole = s.isSole && isCall
	} else {
		s.isSole = false
	}
	for _, statement := range file.Stmts {
		found := len(f.jobs)
		f.statement(statement, s)
		if lost := rest.add(statement); lost && len(f.jobs) == found && (s.lints || s.isHook) {
			f.cannotRun("part of "+s.label, "it does more than read", s)
		}
	}
	if (s.lints || s.isHook) && rest.judges() {
		f.addRemainder(rest.text.String(), start, shell)
	}
}

func (f *finder) statement(st *syntax.Stmt, s scope) {
	switch cmd := st.Cmd.(type) {
	case *syntax.CallExpr:
		if t, _ := recognise(literalWords(st)); t == nil { // or what is inside only lists its files
			f.within(cmd, s)
		}
		f.call(cmd, s)
	case *syntax.DeclClause:
		f.within(cmd, s)
		s.assign(cmd.Args)
	case *syntax.BinaryCmd:
		first, second := s, s
		if cmd.Op == syntax.OrStmt {
			first.isAdvisory, second.isBranch = s.isAdvisory || forgives(cmd.Y), true
		}
		f.statement(cmd.X, first)
		f.statement(cmd.Y, second)
	case *syntax.Subshell:
		f.within(cmd, s.apart())
	case *syntax.Block:
		f.within(cmd, s)
	case *syntax.IfClause:
		for _, condition := range cmd.Cond {
			f.statement(condition, s)
		}
		s.isBranch = true
		f.within(&syntax.IfClause{Then: cmd.Then, Else: cmd.Else}, s.apart())
	case nil:
	default:
		s.isBranch = true
		f.within(cmd, s.apart())
	}
}

// within reads the statements below a node.
func (f *finder) within(node syntax.Node, s scope) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			f.within(&syntax.Block{Stmts: n.Stmts}, s.apart())
			return false
		case *syntax.Stmt:
			f.statement(n, s)
			return false
		}
		return true
	})
}

// forgives reports whether what follows `||` lets the script go on as if nothing had failed.
func forgives(st *syntax.Stmt) bool {
	words := literalWords(st)
	return len(words) > 0 && slices.Contains([]string{"true", ":", "echo"}, words[0]) || slices.Equal(words, []string{"exit", "0"})
}

// literalWords returns the words of a statement that is a plain command, with a mark for each expansion.
func literalWords(st *syntax.Stmt) (words []string) {
	if cmd, isCall := st.Cmd.(*syntax.CallExpr); isCall {
		for _, word := range cmd.Args {
			words = append(words, scope{state: &state{}}.text(word.Parts))
		}
	}
	return words
}

func (s scope) assign(assignments []*syntax.Assign) {
	for _, a := range assignments {
		switch {
		case a.Name == nil || a.Naked:
		case a.Append || a.Array != nil:
			s.vars[a.Name.Value] = unknown
		case a.Value == nil:
			s.vars[a.Name.Value] = ""
		default:
			s.vars[a.Name.Value] = s.text(a.Value.Parts)
		}
	}
}

func (f *finder) call(cmd *syntax.CallExpr, s scope) {
	if len(cmd.Args) == 0 {
		s.assign(cmd.Assigns)
		return
	}
	var c call
	for _, a := range cmd.Assigns {
		if a.Name != nil && a.Value != nil {
			c.words = append(c.words, a.Name.Value+"="+s.text(a.Value.Parts))
		}
	}
	for _, word := range cmd.Args {
		value := s.text(word.Parts)
		switch {
		case value == allArguments:
			c.words = append(c.words, s.args...)
		case slices.ContainsFunc(word.Parts, isExpansion):
			c.words = append(c.words, strings.Fields(value)...)
		case value != "":
			c.words = append(c.words, value)
		}
		if slices.ContainsFunc(word.Parts, isGlob) {
			c.globs = append(c.globs, value)
		}
	}
	if len(c.words) > 1 && (c.words[0] == "cd" || c.words[0] == "pushd") {
		s.dir = s.resolve(c.words[len(c.words)-1])
		return
	}
	f.command(c, s)
}

func isExpansion(part syntax.WordPart) bool {
	_, is := part.(*syntax.ParamExp)
	return is
}

func isGlob(part syntax.WordPart) bool {
	literal, is := part.(*syntax.Lit)
	return is && strings.ContainsAny(literal.Value, "*?")
}

// allArguments is the value of "$@".
const allArguments = unknown + "@"

// maxValue bounds a word, which variables could double without end.
const maxValue = 8 << 10

// text returns the value of a word, as far as it can be told without running anything.
func (s scope) text(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\ `, " ", `\;`, ";", `\$`, "$", `\*`, "*").Replace(part.Value))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(s.text(part.Parts))
		case *syntax.ParamExp:
			word.WriteString(s.parameter(part))
		case *syntax.CmdSubst:
			word.WriteString(s.folderPrintedBy(part.Stmts))
		default:
			word.WriteString(unknown)
		}
	}
	if word.Len() > maxValue {
		return unknown
	}
	return word.String()
}

func (s scope) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Repl != nil || p.Slice != nil || p.Length {
		return unknown
	}
	value, isSet := s.vars[p.Param.Value]
	defaults := []syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull}
	switch hasDefault := p.Exp != nil && slices.Contains(defaults, p.Exp.Op); {
	case hasDefault && !isSet && p.Exp.Word == nil:
		return ""
	case hasDefault && !isSet:
		return s.text(p.Exp.Word.Parts)
	case p.Param.Value == "@" || p.Param.Value == "*":
		return allArguments
	case p.Param.Value == "PWD" && s.dir != "":
		return path.Join(top, s.dir)
	case isSet && (p.Exp == nil || hasDefault):
		return value
	}
	return unknown
}

// folderPrintedBy knows the ways in which scripts find their own folder, or the root.
func (s scope) folderPrintedBy(statements []*syntax.Stmt) string {
	if len(statements) == 0 {
		return unknown
	}
	first := statements[0]
	if both, is := first.Cmd.(*syntax.BinaryCmd); is {
		first = both.X
	}
	cmd, isCall := first.Cmd.(*syntax.CallExpr)
	if !isCall || len(cmd.Args) == 0 {
		return unknown
	}
	switch program, last := cmd.Args[0].Lit(), s.text(cmd.Args[len(cmd.Args)-1].Parts); {
	case last == "--show-toplevel":
		return top
	case program == "pwd" && s.dir != "":
		return path.Join(top, s.dir)
	case s.resolve(last) == "":
	case program == "dirname":
		return path.Join(top, path.Dir(s.resolve(last)))
	case slices.Contains([]string{"cd", "realpath", "readlink"}, program):
		return path.Join(top, s.resolve(last))
	}
	return unknown
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(program))
}

// shellOf returns the shell and its flags that a file's first line asks for. It is nil for another kind of program.
func shellOf(content string) []string {
	first, _, _ := strings.Cut(content, "\n")
	line, hasShebang := strings.CutPrefix(first, "#!")
	words := strings.Fields(line)
	i := slices.IndexFunc(words, isShell)
	switch {
	case !hasShebang && !strings.Contains(content, "\x00"):
		return []string{"sh"}
	case !hasShebang || i < 0:
		return nil
	}
	return append([]string{path.Base(words[i])}, words[i+1:]...)
}

// scriptFile reads a shell script of the tree's.
func (f *finder) scriptFile(file string, args []string, s scope, shell ...string) {
	s = s.apart()
	s.vars["0"], s.vars["BASH_SOURCE"], s.label, s.args = path.Join(top, file), path.Join(top, file), file, args
	f.script(runner.Read(f.Tree, file), s, shell...)
}
