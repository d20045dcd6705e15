package index

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

// A Region is a run of lines that is scored as one: a definition with the comments above it, or a stretch of other text.
// Regions come from the look of lines, not from a parser, so that every language has them at the speed of reading.
type Region struct {
	// Line is the number of its first line.
	Line int
	Text []byte
	// Defs are its lines that look like definitions.
	Defs []Def
}

// A Def is a name and the line that defines it.
type Def struct {
	Name []byte
	Line int
}

const (
	minRegionLines   = 3   // a shorter region takes in the next definition
	innerRegionLines = 30  // and a shorter one takes in the definitions inside its function
	softRegionLines  = 50  // a longer one ends at a blank line
	maxRegionLines   = 100 // a longer one ends anywhere
)

const noFunction = math.MaxInt

// Regions cuts text into regions and calls visit with each. Defs is valid only during the call.
func Regions(text []byte, visit func(Region)) {
	type place struct{ offset, line int }
	var defs []Def
	start := place{0, 1}
	lead := start // where the comments and decorators above the current line begin
	cut := func(at place) {
		visit(Region{Line: start.line, Text: text[start.offset:at.offset], Defs: defs})
		start, defs = at, defs[:0]
	}
	here := start
	function := noFunction // the indent of the outermost function that is open
	for line := range bytes.Lines(text) {
		code := bytes.TrimSpace(line)
		indent := cap(line) - cap(code)
		name, holder := defined(code, indent == 0)
		least := minRegionLines
		switch {
		case name == nil:
			if indent <= function && len(code) > 0 && class[code[0]] != other { // a statement beside the function
				function = noFunction
			}
		case indent > function:
			least = innerRegionLines
		case holder:
			function = noFunction
		default:
			function = indent
		}
		lines := here.line - start.line
		switch {
		case name != nil && lead.line-start.line >= least:
			cut(lead)
		case lines >= maxRegionLines, lines >= softRegionLines && len(code) == 0:
			cut(here)
		}
		if name != nil {
			defs = append(defs, Def{name, here.line})
		}
		here = place{here.offset + len(line), here.line + 1}
		if len(code) == 0 || strings.IndexByte("/*#@", code[0]) < 0 {
			lead = here
		}
	}
	if start.offset < len(text) {
		cut(here)
	}
}

// defined returns the name that a trimmed line seems to define, or nil, and whether that holds methods, as a class does.
func defined(code []byte, topLevel bool) (name []byte, holder bool) {
	modified := false
	for {
		word, rest := firstIdentifier(code)
		switch string(word) {
		case "":
			return nil, false
		case "pub":
			code, modified = afterParentheses(rest), true
		case "export", "default", "public", "private", "protected", "internal", "static", "async", "abstract", "final", "sealed",
			"unsafe", "override", "inline", "declare", "virtual", "data", "local":
			if identifierLength(rest) == 0 {
				return callable(code, modified), false
			}
			code, modified = rest, true
		case "func":
			name, after := firstIdentifier(afterParentheses(rest))
			return followedBy(name, after, "(["), false
		case "def", "cdef", "cpdef", "defp", "function", "fn", "fun", "sub", "macro_rules":
			name, after := firstIdentifier(bytes.TrimLeft(rest, "*! "))
			if len(after) == 0 && string(word) == "def" {
				after = []byte("(") // it takes no arguments
			}
			return followedBy(name, after, "(<[{"), false
		case "class", "struct", "enum", "interface", "trait", "record", "object", "module", "namespace", "type":
			name, after := firstIdentifier(rest)
			looksLikeType := len(name) > 0 && (class[name[0]] == upper || code[len(code)-1] == '{')
			if looksLikeType && (topLevel || modified) {
				return name, true
			}
			return followedBy(name, after, "(<{:"), true
		case "const", "let", "var", "val":
			if name, _ := firstIdentifier(rest); string(name) == "fn" || string(name) == "enum" {
				code = rest
			} else if len(name) > 0 && (topLevel || modified) {
				return name, !bytes.Contains(rest, []byte("=>")) && !bytes.Contains(rest, []byte("func"))
			} else {
				return nil, false
			}
		case "if", "else", "for", "foreach", "while", "do", "switch", "match", "case", "catch", "try", "with", "return", "new", "throw",
			"await", "yield", "go", "defer", "select", "using", "synchronized", "import", "impl", "assert":
			return nil, false
		default:
			if topLevel && len(word) > 1 && bytes.HasPrefix(rest, []byte("= ")) {
				return word, true
			}
			return callable(code, modified), false
		}
	}
}

// callable returns the name in the head of a C-like function or method, which has no keyword to mark it.
func callable(code []byte, modified bool) []byte {
	if !modified && code[len(code)-1] != '{' {
		return nil
	}
	head, tail, found := bytes.Cut(code, []byte("("))
	if !found || bytes.ContainsAny(head, "=.\"'") {
		return nil
	}
	if !modified && (bytes.Count(tail, []byte(")")) <= bytes.Count(tail, []byte("("))) {
		return nil // a call that takes a block
	}
	if open := bytes.IndexByte(head, '<'); open > 0 && head[len(head)-1] == '>' {
		head = head[:open]
	}
	start := len(head)
	for start > 0 && class[head[start-1]] != other {
		start--
	}
	if start == len(head) {
		return nil
	}
	return head[start:]
}

func firstIdentifier(code []byte) (identifier, rest []byte) {
	n := identifierLength(code)
	rest = code[n:]
	for len(rest) > 0 && rest[0] == ' ' {
		rest = rest[1:]
	}
	return code[:n], rest
}

// afterParentheses skips a method's receiver, or the scope after a modifier.
func afterParentheses(code []byte) []byte {
	if len(code) > 0 && code[0] == '(' {
		_, code, _ = bytes.Cut(code, []byte(") "))
	}
	return code
}

func followedBy(name, after []byte, marks string) []byte {
	if len(name) > 0 && len(after) > 0 && slices.Contains([]byte(marks), after[0]) {
		return name
	}
	return nil
}
