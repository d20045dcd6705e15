package lang

// Syntax says how to parse a language, and what the kinds of node in its tree mean.
type Syntax struct {
	// Grammar returns the tree-sitter grammar for the file at name.
	Grammar func(name string) *Grammar
	// Lower takes Grammar's place in a language with a parser of its own. It returns the top-level nodes, and the tokens if they are asked for.
	Lower func(src string, withTokens bool) ([]*Node, Tokens)
	// Dialect returns what a file's name, beyond its extension, changes about its outline. Outlines are cached by it. It may be nil.
	Dialect func(name string) string
	// Read gathers a file's outline: what it defines, imports and uses.
	Read func(b *Builder)
	// Kinds gives the meaning of each kind of node. Any other kind is a mere group of its parts.
	Kinds map[string]Meaning
	// Keywords classify the tokens.
	Keywords Keywords
	// Simplify rewrites the nodes for which Kinds cannot say enough, and returns nil for the others. It may be nil.
	Simplify func(s *Simplifier, n *Node) *Node
	// Amend fits a tree as written to the shared fields, and adds the tokens that people may leave out, such as a call's parentheses. It may be nil.
	Amend func(root *Node, all Tokens) Tokens
	// ReturnsLast means that a function's last expression is its result.
	ReturnsLast bool
	// Binders are the kinds of the names that a pattern binds. NonBinders are the kinds, in a pattern, that bind none of their names.
	Binders, NonBinders WordSet
	// Keys says which calls name something outside the code.
	Keys Keys
}

// A Meaning says what a kind of node does, and where its operands are.
// Beyond Parts, the fields name, parameters, body, initializer, condition, consequence, alternative and definition mean the same in every language.
type Meaning struct {
	Op Op
	// Parts are the fields that hold the operands, in the order that Op's comment gives. "a|b" is the first of two that the node has.
	// Without Parts, the operands are the node's kids.
	Parts WordSet
	// Value is the simplified node's, where the source does not spell it: an operator, a constant, or a group's label.
	Value string
	// Inline means that, as written, the node is part of an expression, with no bearing on which statements run.
	Inline bool
	// Statements means that, as written, the node holds statements that run in order, although it is no OpBlock.
	Statements bool
}

// Written returns the Op that a node has in the tree as written.
func (m Meaning) Written() Op {
	switch {
	case m.Statements:
		return OpBlock
	case m.Inline:
		return OpGroup
	}
	return m.Op
}

// Keywords are the words that the readers of tokens must know.
type Keywords struct {
	// Prefixes may stand before a call without changing what is called, as "await" does.
	Prefixes WordSet
	// Declarations may stand among the names that are declared, and are none of them.
	Declarations WordSet
	// Self names the object or the class that a method belongs to.
	Self WordSet
	// Null names the absent value.
	Null WordSet
}

// Keys lists calls as patterns of "receiver.method", in lower case. An index has the method "[]", and a field the method ".".
type Keys struct {
	// Env read an environment variable. The receiver is matched whole.
	Env WordSet
	// Config read a setting, beside the getters of anything that is named as settings are. Only the receiver's last name is matched.
	Config WordSet
	// Commands run a command line. Only the receiver's last name is matched.
	Commands WordSet
	// Fallbacks are patterns of the methods that give a missing value a default.
	Fallbacks WordSet
}
