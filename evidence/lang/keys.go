package lang

import (
	"slices"
	"strings"

	"gateloop/trace/text"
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
	case readsEnv(c.Receiver, owner, method):
		key.Kind = KeyEnv
	case readsConfig(owner, method, key.Name):
		key.Kind = KeyConfig
	case runsCommand(owner, method):
		key.Kind, key.Name, key.Fallback = KeyCommand, strings.Join(c.Words, " "), false
	default:
		return
	}
	b.Keys = append(b.Keys, key)
}

func readsEnv(receiver, owner, method string) bool {
	switch receiver {
	case "process.env", "import.meta.env", "Bun.env":
		return method == "." || method == "[]"
	case "os.environ", "environ", "Deno.env", "System.getenv()":
		return method == "get" || method == "[]" || method == "getordefault"
	}
	return method == "getenv" || method == "lookupenv" || method == "env!" || owner == "env" && (method == "var" || method == "var_os")
}

func readsConfig(owner, method, key string) bool {
	if method == "getproperty" && (owner == "env" || owner == "environment") || method == "@value" {
		return true
	}
	if !slices.Contains([]string{"cfg", "conf", "viper", "nconf"}, owner) &&
		!text.HasAnySuffix(owner, "config", "settings", "configuration", "configservice") {
		return false
	}
	if method == "." { // Only constants: other fields are the compiler's business.
		return len(key) > 2 && key == strings.ToUpper(key)
	}
	return method == "[]" || strings.HasPrefix(method, "get")
}

func runsCommand(owner, method string) bool {
	switch owner {
	case "subprocess":
		return slices.Contains([]string{"run", "call", "check_call", "check_output", "popen"}, method)
	case "os":
		return method == "system"
	case "exec":
		return method == "command" || method == "commandcontext"
	case "", "child_process", "childprocess", "cp":
		return slices.Contains([]string{"execsync", "execfilesync", "spawnsync", "execa"}, method) || owner != "" && (method == "exec" || method == "spawn")
	}
	return false
}

// Literal returns the value of a string literal with no escapes and no interpolation.
func Literal(n *Node) (string, bool) {
	if !n.Is("string", "string_literal", "template_string") {
		return "", false
	}
	value := ""
	for _, kid := range n.Kids {
		switch {
		case kid.Is("string_content", "string_fragment") && len(kid.Kids) == 0:
			value = kid.Text
		case !kid.Is("string_start", "string_end"):
			return "", false
		}
	}
	return value, true
}

// NoteArguments is noteCall for the tree-sitter languages. Lists of literals count as their elements.
func (b *Builder) NoteArguments(n *Node, receiver, method string, arguments ...*Node) {
	c := Call{Receiver: receiver, Method: method, Offset: n.Start}
	var take func(arguments []*Node)
	take = func(arguments []*Node) {
		for _, argument := range arguments {
			if word, ok := Literal(argument); ok && !c.More {
				c.Words = append(c.Words, word)
			} else if argument.Is("list", "array") {
				take(argument.Kids)
			} else {
				c.More = true
			}
		}
	}
	take(arguments)
	c.Fallback = HasFallback(n)
	b.NoteCall(c)
}

// HasFallback reports whether the expression n is followed by an alternative, as in `n || 80`.
func HasFallback(n *Node) bool {
	if n.Field == "left" && n.Parent.First("'||", "'??", "'or") != nil {
		return true
	}
	return n.Field == "value" && n.Parent.Is("field_expression") && strings.HasPrefix(n.Parent.Get("field").String(), "unwrap_or")
}
