package lang

import (
	"strings"

	"gateloop/internal/text"
)

// A Call is a function call or an index expression whose arguments may be keys.
type Call struct {
	Receiver string   // the text before the last dot
	Method   string   // "[]" for an index, "." for a field
	Words    []string // the leading arguments that are string literals
	More     bool     // other arguments follow them
	Fallback bool
	Offset   int
}

// NoteCall records the key that c reads or the command that it runs, if any.
func (b *Builder) NoteCall(c Call) {
	if len(c.Words) == 0 || c.Words[0] == "" || len(c.Receiver) > 200 {
		return
	}
	owner := strings.ToLower(strings.TrimSuffix(c.Receiver, "()"))
	owner = strings.TrimLeft(owner[strings.LastIndexAny(owner, ".:")+1:], "_")
	method := strings.ToLower(c.Method)
	key := Key{Name: c.Words[0], Line: b.Line(c.Offset), Fallback: c.Fallback || c.More || len(c.Words) > 1}
	switch {
	case b.syntax.Keys.Env.Matches(strings.ToLower(c.Receiver) + "." + method):
		key.Kind = KeyEnv
	case b.syntax.Keys.Config.Matches(owner + "." + method), readsConfig(owner, method, key.Name):
		key.Kind = KeyConfig
	case b.syntax.Keys.Commands.Matches(owner + "." + method):
		key.Kind, key.Name, key.Fallback = KeyCommand, strings.Join(c.Words, " "), false
	default:
		return
	}
	b.Keys = append(b.Keys, key)
}

// readsConfig reports whether a call is a getter of something that is named as settings are.
func readsConfig(owner, method, key string) bool {
	if owner != "cfg" && owner != "conf" && !text.HasAnySuffix(owner, "config", "settings", "configuration", "configservice") {
		return false
	}
	if method == "." { // Only constants: other fields are the compiler's business.
		return len(key) > 2 && key == strings.ToUpper(key)
	}
	return method == "[]" || strings.HasPrefix(method, "get")
}

// NoteArguments is NoteCall for the call n. Lists of literals count as their elements.
func (b *Builder) NoteArguments(n *Node, receiver, method string, arguments ...*Node) {
	c := Call{Receiver: receiver, Method: method, Offset: n.Start}
	var take func(arguments []*Node)
	take = func(arguments []*Node) {
		for _, argument := range arguments {
			if word, ok := Literal(argument); ok && !c.More {
				c.Words = append(c.Words, word)
			} else if argument.Is(OpList) {
				take(argument.Kids)
			} else {
				c.More = true
			}
		}
	}
	take(arguments)
	c.Fallback = b.HasFallback(n)
	b.NoteCall(c)
}

// HasFallback reports whether the expression n is followed by an alternative, as in `n || 80`.
func (b *Builder) HasFallback(n *Node) bool {
	if n.Field == "left" && n.Parent.First("'||", "'??", "'or") != nil {
		return true
	}
	return n.Parent.Is(OpMember) && b.syntax.Keys.Fallbacks.Matches(n.Parent.Kid(len(n.Parent.Kids)-1).String())
}
