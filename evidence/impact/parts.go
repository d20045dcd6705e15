package impact

import (
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// This file takes a source file apart, so that two versions of it can be compared part by part.

// A codeLine is a line that is neither blank nor a comment.
type codeLine struct {
	text   string
	tokens lang.Tokens
}

// code is the lines of one part, without those of the definitions inside it.
type code []codeLine

func (c code) equals(other code) bool {
	return slices.EqualFunc(c, other, func(a, b codeLine) bool { return a.text == b.text })
}

func (c code) mentions(word string) bool {
	return slices.ContainsFunc(c, func(line codeLine) bool {
		return slices.ContainsFunc(line.tokens, func(t lang.Token) bool { return t.Text == word })
	})
}

// words returns the tokens, less commas and the names to leave out. A list that only gains such names has the words that it had.
func (c code) words(leftOut map[string]bool) (words []string) {
	for _, line := range c {
		for _, t := range line.tokens {
			if !t.Is(",") && !leftOut[strings.TrimPrefix(t.Text, `"`)] {
				words = append(words, t.Text)
			}
		}
	}
	return words
}

// callsBeyond reports whether a line that other lacks calls something.
func (c code) callsBeyond(other code) bool {
	return slices.ContainsFunc(c, func(line codeLine) bool {
		return line.calls() && !slices.ContainsFunc(other, func(o codeLine) bool { return o.text == line.text })
	})
}

func (l codeLine) calls() bool {
	for i := 1; i < len(l.tokens); i++ {
		if callee, t := l.tokens[i-1], l.tokens[i]; callee.Kind == lang.WordToken && callee.End == t.Start && t.Is("(", "!") {
			return true
		}
	}
	return false
}

// parts is one version of a source file.
type parts struct {
	*lang.File
	// defined has the code of each definition by its full name, and loose what lies outside all definitions and imports.
	defined map[string]code
	loose   code
	// bound says what each imported name stands for. unbound has the paths of the imports that give no name.
	bound   map[string]string
	unbound []string
}

// partsOf returns nil for a file that cannot be parsed. One that does not exist has no parts.
func partsOf(side *delta.Side, name string) *parts {
	p := &parts{File: &lang.File{}, defined: map[string]code{}, bound: map[string]string{}}
	if !side.Has(name) {
		return p
	}
	language := registry.Of(name)
	if p.File = side.Parse(name)[0]; !language.HasParser() || p.Broken || p.Language == "" {
		return nil
	}
	root := language.Syntax.Parse(name, string(side.Read(name)))
	if root == nil {
		return nil
	}
	lines := codeLines(string(side.Read(name)), root.Tokens)
	isImport := map[int]bool{}
	for _, imp := range p.Imports {
		for n := imp.Line; n <= imp.End; n++ {
			isImport[n] = !imp.Mod
		}
		p.noteImport(imp, language, lines[min(imp.Line, len(lines)-1):min(imp.End+1, len(lines))])
	}
	for n, owners := range ownersOfLines(p.Defs, len(lines)) {
		if lines[n].text != "" && len(owners) == 0 && !isImport[n] {
			p.loose = append(p.loose, lines[n])
		}
		for _, def := range owners {
			if lines[n].text != "" && (!isImport[n] || def.Kind != lang.KindModule) {
				p.defined[def.FullName()] = append(p.defined[def.FullName()], lines[n])
			}
		}
	}
	p.chainUnvalued()
	return p
}

// codeLines returns a file's lines by their numbers. Those that no token is on are empty.
func codeLines(source string, tokens lang.Tokens) []codeLine {
	texts, at := strings.Split(source, "\n"), lang.LinesOf(source)
	lines := make([]codeLine, len(texts)+1)
	for _, t := range tokens {
		first := at.At(t.Start)
		if strings.TrimSpace(t.Text) == "" || first > len(texts) {
			continue
		}
		lines[first].tokens = append(lines[first].tokens, t)
		for n := first; n <= min(at.At(t.End-1), len(texts)); n++ {
			lines[n].text = strings.TrimSuffix(texts[n-1], "\r")
		}
	}
	return lines
}

// ownersOfLines returns, by line, the innermost definitions, and any around them that begin there.
func ownersOfLines(defs []lang.Def, lines int) [][]lang.Def {
	owners := make([][]lang.Def, lines)
	longestFirst := slices.SortedStableFunc(slices.Values(defs), func(a, b lang.Def) int { return (b.End - b.Start) - (a.End - a.Start) })
	for _, def := range longestFirst {
		for n := def.Start; n <= min(def.End, lines-1); n++ {
			givesWay := func(outer lang.Def) bool { return outer.Start != n && outer.Parent != def.Parent }
			owners[n] = append(slices.DeleteFunc(owners[n], givesWay), def)
		}
	}
	return owners
}

func (p *parts) noteImport(imp lang.Import, language *lang.Language, lines code) {
	isBound := false
	for _, local := range p.Locals {
		var meaning string
		switch {
		case slices.Contains(imp.Names, local), local == language.LastWord(imp):
			meaning = imp.Path
		case len(imp.Names) == 0 && strings.HasPrefix(imp.Path, local+"."): // a module inside a package, which goes by the package's name
			meaning = local
		case lines.mentions(local):
			meaning = imp.Path + " " + strings.Join(p.renamedIn(imp), " ")
		default:
			continue
		}
		if isBound = true; !strings.Contains(p.bound[local], "<"+meaning+">") {
			p.bound[local] += "<" + meaning + ">"
		}
	}
	if !isBound {
		p.unbound = append(p.unbound, imp.Path)
	}
}

// renamedIn returns the names that an import takes under other names.
func (p *parts) renamedIn(imp lang.Import) []string {
	return slices.DeleteFunc(slices.Clone(imp.Names), func(name string) bool { return slices.Contains(p.Locals, name) })
}

// chainUnvalued adds to a constant that is only a name the code of the one before it, from which it takes its value.
func (p *parts) chainUnvalued() {
	for i := 1; i < len(p.Defs); i++ {
		def, before := p.Defs[i], p.Defs[i-1]
		own := p.defined[def.FullName()]
		if def.Kind == lang.KindVariable && before.Kind == lang.KindVariable && len(own.words(nil)) == 1 {
			p.defined[def.FullName()] = slices.Concat(p.defined[before.FullName()], own)
		}
	}
}
