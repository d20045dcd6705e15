package rust

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var references = lang.References{
	WeighSymbol: weighSymbol, WeighPackage: weighPackage, PathsNeedNoImport: true, Macros: true, GlobMaySupply: globMaySupply,
	InScope: inScope, IsBuiltin: prelude.Has, BeforeMember: []string{"fn "},
	EnvWords: []string{"env"}, Variables: "OUT_DIR TARGET PROFILE", VariablePrefixes: []string{"CARGO", "RUST"},
}

func weighSymbol(r lang.Reference) lang.Opinion {
	o := lang.Opinion{In: r.Target.Files[0], Exists: r.AnySource(func(_ string, source []byte) bool {
		return text.HasWord(source, "macro_rules! "+r.Name) || text.HasWord(source, "proc_macro_derive("+r.Name)
	})}
	parents, name := parentModules(r.Project, r.From), r.Of(r.From).ModuleName(r.From)
	declares := func(parent string) bool {
		return text.ContainsOneOf(string(r.Read(parent)), "mod "+name+";", "mod r#"+name+";")
	}
	if len(parents) > 0 && !slices.ContainsFunc(parents, declares) {
		o.Doubt = "the file's place in its crate is not the usual one"
	}
	return o
}

// weighPackage allows that a path may start with any name in scope, and not only with a crate's.
func weighPackage(r lang.Reference) lang.Opinion {
	s := r.Search(r.Name)
	s.Asker = r.From
	exists := s.Finds([]string{r.From}) || s.ThroughGlobs(r.From, r.Source, false) || s.Mentioned
	sameUse := func(use lang.Import) bool { return use.Line == r.Import.Line && use.Path == r.Import.Path }
	if r.Source.Open && slices.ContainsFunc(r.Source.Uses, sameUse) {
		s.Doubt = "a macro may bring it into scope"
	}
	return lang.Opinion{Exists: exists, Doubt: s.Doubt}
}

// globMaySupply knows that an enum's variants, and the traits of the standard preludes, start with a capital.
func globMaySupply(imp lang.Import, t lang.Target, name string) bool {
	last := imp.Path[strings.LastIndexByte(imp.Path, ':')+1:]
	onlyCapitals := lang.IsCapitalized(last) || t.Status == lang.Standard && last == "prelude"
	return !onlyCapitals || lang.IsCapitalized(name)
}

func inScope(s *lang.Search, _ string, file *lang.File) bool {
	return file.Open && lang.Has(file.Members, s.Name)
}

const prelude lang.WordSet = `
AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator
Extend Fn FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq
PartialOrd Result Self Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of align_of_val
alloc bool char core crate drop f32 f64 i128 i16 i32 i64 i8 isize self size_of size_of_val std str super u128 u16 u32
u64 u8 usize`
