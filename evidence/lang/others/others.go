// Package others has the languages whose syntax and test runners Gateloop does not know.
package others

import (
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
)

// Languages have no names, and one may stand for several that are alike.
var Languages = []*lang.Language{
	c, perl, lua, shell,
	{Linters: textLinters},
	{Extensions: strings.Fields(".pyx .pxd .kts .cljs .hh .hxx .cu .m .mm .s .asm .zig .nim .d .fs .vb")},
	{Extensions: strings.Fields(".dart .ex .exs .erl .hrl .hs .ml .mli .elm .f .f90 .sol")},
	{Extensions: []string{".kt", ".cs"}, Environment: "DOTNET_ROOT", Files: lang.Files{Tests: lang.TestClasses}, Modules: lang.Modules{SeesSiblings: true}},
	{Extensions: []string{".scala", ".groovy", ".swift"}, Files: lang.Files{Tests: lang.TestClasses}},
	{Extensions: strings.Fields(".vue .svelte .astro .r .jl .tcl .clj .el .lisp .scm"), Files: lang.Files{Interpreted: true}},
	{Extensions: strings.Fields(".fish .ps1 .awk .sql .proto .graphql .tf .html .css .scss .sass .less"), Files: lang.Files{Auxiliary: true}},
	{Extensions: []string{".bats"}, Files: lang.Files{Auxiliary: true, Tests: &lang.TestNames{Prefixes: []string{""}}}},
}

// c is also C++.
var c = &lang.Language{
	Extensions:  []string{".c", ".cc", ".cpp", ".cxx", ".h", ".hpp"},
	Environment: "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR",
	Linters:     cLinters,
	Files: lang.Files{
		ListedInBuilds: true, NotProse: []string{"meson_options.txt", "conanfile.txt"}, Silencers: []string{"//NOLINT"},
		MakefileSources: []string{"CMakeLists.txt", "Makefile.am", "Makefile.in", "configure", "configure.ac"},
	},
	Runners: runner.Tools{
		Extensions: []string{".c", ".cc", ".cpp", ".cxx"},
		Tests:      runner.Tests{Failure: runner.Failure{Statement: `__builtin_puts("MESSAGE"); return CODE;`, Opening: `\bint\s+main\s*\([^)]*\)\s*\{`}},
		Messages: runner.Messages{
			BuildError:  `\.\w+:\d+:\d+: (?:fatal )?error: |undefined reference to|No rule to make target`,
			MissingName: `(?:undefined reference to|implicit declaration of function) .(\w+)`,
		},
	},
}

var perl = &lang.Language{
	Extensions: []string{".pl", ".pm"},
	Files:      lang.Files{Interpreted: true, MakefileSources: []string{"Makefile.PL"}},
	Runners: runner.Tools{
		Extensions: []string{".pl", ".t"}, Interpreters: []string{"perl"},
		Tests:    runner.Tests{Failure: runner.Failure{Statement: `print("MESSAGE"); exit(CODE);`}},
		Messages: runner.Messages{MissingName: `Undefined subroutine &(?:\w+::)*(\w+)|Can't locate (?:\w+/)*(\w+)\.pm`},
	},
}

var lua = &lang.Language{
	Extensions: []string{".lua"},
	Files:      lang.Files{Interpreted: true},
	Runners:    runner.Tools{Extensions: []string{".lua"}, Tests: runner.Tests{Failure: runner.Failure{Statement: `print("MESSAGE"); os.exit(CODE)`}}},
}

var shell = &lang.Language{
	Extensions: []string{".sh", ".bash", ".zsh"},
	Linters:    shellLinters,
	Files:      lang.Files{Auxiliary: true, Silencers: []string{"#shellcheckdisable"}},
	Runners: runner.Tools{
		Extensions: []string{".sh", ".bash", ".zsh", ".bats"}, Interpreters: []string{"sh", "bash"},
		Tests:    runner.Tests{Failure: runner.Failure{Statement: "echo MESSAGE >&2; exit CODE"}},
		Messages: runner.Messages{MissingName: `(\w+): (?:command )?not found|(\w+)\.\w*sh: No such file`},
	},
}
