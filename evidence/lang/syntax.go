package lang

// Syntax says how to parse a language.
type Syntax struct {
	// Grammar returns the tree-sitter grammar for the file at name.
	Grammar func(name string) *Grammar
	// Read gathers what a file defines, imports and uses.
	Read func(b *Builder, name string, src []byte)
	// Terms reads a language that has no Grammar.
	Terms func(src string) []*Term
}
