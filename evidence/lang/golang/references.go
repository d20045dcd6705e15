package golang

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

var references = lang.References{
	WeighModule: func(r lang.Reference) lang.Opinion {
		return lang.Opinion{Doubt: doubtOfGenerate(r.Project, r.Target.Wanted)}
	},
	WeighSymbol: func(r lang.Reference) lang.Opinion {
		return lang.Opinion{Doubt: doubtOfGenerate(r.Project, r.Target.Files[0])}
	},
	ExactParser: true, InScope: inScope, IsBuiltin: builtins.Has, ScopeIsKnown: true,

	EnvWords:  []string{"Getenv", "LookupEnv"},
	Variables: "GOPATH GOROOT GOOS GOARCH GOFLAGS GOCACHE GOPROXY GOMODCACHE GOBIN GODEBUG",
	Commands:  lang.Commands{Read: readCommand},
}

// doubtOfGenerate gives a doubt if git ignores the usual names of generated files beside file.
func doubtOfGenerate(p *lang.Project, file string) string {
	var generated []string
	for name := range strings.FieldsSeq("a.pb a_gen a.gen a_string a_templ mock_a a_mock zz_generated.a generated bindata") {
		generated = append(generated, path.Join(path.Dir(file), name+".go"))
	}
	if p.Ignores(generated...) {
		return "go generate may write it"
	}
	return ""
}

func inScope(s *lang.Search, from string, file *lang.File) bool {
	if s.Finds(s.Siblings(from)) || mayBePackage(s, from, file) {
		return true
	}
	s.Doubt = cmp.Or(doubtOfGenerate(s.Project, from), s.Doubt)
	return false
}

// mayBePackage reports whether the name may be that of an imported package, which need not match its path.
func mayBePackage(s *lang.Search, from string, file *lang.File) bool {
	return strings.Contains(string(s.Read(from)), s.Name+".") && slices.ContainsFunc(file.Imports, func(imp lang.Import) bool {
		t := s.Locate(from, imp)
		if t.Status == lang.Local {
			return s.Parse(t.Files[0])[0].Package == s.Name
		}
		return t.Status != lang.Standard && !slices.ContainsFunc(file.Uses, func(use lang.Import) bool { return use.Path == imp.Path })
	})
}

func readCommand(program string, arguments []string) (run lang.Invocation, known bool) {
	if len(arguments) > 1 && (arguments[0] == "run" || arguments[0] == "build") && strings.HasPrefix(arguments[1], "./") {
		run.Package = arguments[1]
	}
	return run, program == "go"
}

const builtins lang.WordSet = `
any append bool byte cap clear close comparable complex complex128 complex64 copy delete error false float32 float64
imag int int16 int32 int64 int8 iota len make max min new nil panic print println real recover rune string true uint
uint16 uint32 uint64 uint8 uintptr`
