package javascript

import (
	"path"
	"slices"

	binding "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"gateloop/evidence/lang"
)

var plain, withJSX = lang.LazyGrammar(binding.LanguageTypescript), lang.LazyGrammar(binding.LanguageTSX)

var syntax = lang.Syntax{
	Grammar: func(name string) *lang.Grammar {
		if slices.Contains([]string{".ts", ".mts", ".cts"}, path.Ext(name)) {
			return plain()
		}
		return withJSX()
	},
	Read: func(b *lang.Builder, name string, src []byte) {
		read(b, b.Flatten(name, src))
		b.Open = b.Open || lang.IsDeclaration(name)
	},
}
