package python

import (
	binding "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"gateloop/evidence/lang"
)

var grammar = lang.LazyGrammar(binding.Language)

var syntax = lang.Syntax{
	Grammar: func(string) *lang.Grammar { return grammar() },
	Read:    func(b *lang.Builder, name string, src []byte) { read(b, b.Flatten(name, src)) },
}
