package syntax

import (
	"slices"
	"strings"

	"gateloop/trace/text"
)

// A call is a function call or an index expression whose arguments may be keys.
type call struct {
	receiver string   // the text before the last dot
	method   string   // "[]" for an index, "." for a field
	words    []string // the leading arguments that are string literals
	more     bool     // other arguments follow them
	fallback bool
	offset   int
}

// noteCall records the key that c reads or the command that it runs, if any.
func (b *builder) noteCall(c call) {
	if len(c.words) == 0 || c.words[0] == "" || len(c.receiver) > 200 {
		return
	}
	owner := strings.ToLower(strings.TrimSuffix(c.receiver, "()"))
	owner = strings.TrimLeft(owner[strings.LastIndexAny(owner, ".:")+1:], "_")
	method := strings.ToLower(c.method)
	key := Key{Name: c.words[0], Line: b.line(c.offset), Fallback: c.fallback || c.more || len(c.words) > 1}
	switch {
	case readsEnv(c.receiver, owner, method):
		key.Kind = KeyEnv
	case readsConfig(owner, method, key.Name):
		key.Kind = KeyConfig
	case runsCommand(owner, method):
		key.Kind, key.Name, key.Fallback = KeyCommand, strings.Join(c.words, " "), false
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

// literal returns the value of a string literal with no escapes and no interpolation.
func literal(n *node) (string, bool) {
	if !n.is("string", "string_literal", "template_string") {
		return "", false
	}
	value := ""
	for _, kid := range n.kids {
		switch {
		case kid.is("string_content", "string_fragment") && len(kid.kids) == 0:
			value = kid.text
		case !kid.is("string_start", "string_end"):
			return "", false
		}
	}
	return value, true
}

// noteArguments is noteCall for the tree-sitter languages. Lists of literals count as their elements.
func (b *builder) noteArguments(n *node, receiver, method string, arguments ...*node) {
	c := call{receiver: receiver, method: method, offset: n.start}
	var take func(arguments []*node)
	take = func(arguments []*node) {
		for _, argument := range arguments {
			if word, ok := literal(argument); ok && !c.more {
				c.words = append(c.words, word)
			} else if argument.is("list", "array") {
				take(argument.kids)
			} else {
				c.more = true
			}
		}
	}
	take(arguments)
	c.fallback = hasFallback(n)
	b.noteCall(c)
}

// hasFallback reports whether the expression n is followed by an alternative, as in `n || 80`.
func hasFallback(n *node) bool {
	if n.field == "left" && n.parent.first("'||", "'??", "'or") != nil {
		return true
	}
	return n.field == "value" && n.parent.is("field_expression") && strings.HasPrefix(n.parent.get("field").String(), "unwrap_or")
}
