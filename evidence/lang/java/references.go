package java

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var references = lang.References{
	WeighModule:  weighModule,
	WeighPackage: func(lang.Reference) lang.Opinion { return lang.Opinion{Doubt: "it may come with another dependency"} },
	Implicit:     []string{"toString", "hashCode", "equals", "getClass", "name", "ordinal", "compareTo"},
	InScope:      inScope, IsBuiltin: builtins.Has, Publisher: publisher,
	EnvWords: []string{"getenv"}, Variables: "JAVA_HOME CLASSPATH",
}

var schemaExtensions = []string{".proto", ".thrift", ".avsc", ".avdl", ".g4", ".jj", ".xsd", ".wsdl", ".yaml", ".graphqls", ".aidl"}

// weighModule allows for the classes that are generated: from a schema that names them, or under a name that a well-known generator gives.
func weighModule(r lang.Reference) (o lang.Opinion) {
	class := r.Name
	o.Exists = slices.ContainsFunc(r.Containing(strings.TrimSuffix(strings.TrimSuffix(class, "Parser"), "Lexer")), func(file string) bool {
		return slices.Contains(schemaExtensions, path.Ext(file)) || strings.Contains(file, "-templates/")
	})
	isQueryType := len(class) > 2 && class[0] == 'Q' && class[1] < 'a'
	if class == "R" || isQueryType || text.HasAnyPrefix(class, "AutoValue_", "Immutable", "Dagger", "Hilt_") ||
		text.HasAnySuffix(class, "_", "BuildConfig", "Binding", "Grpc", "OuterClass", "OrBuilder", "MapperImpl", "BaseVisitor", "BaseListener") {
		o.Doubt = "a code generator may write it"
	}
	return o
}

func inScope(s *lang.Search, from string, file *lang.File) bool {
	for _, folder := range slices.Concat(packageFolders(s.Project, file.Package), []string{path.Dir(from)}) {
		if slices.ContainsFunc(s.In(folder), func(other string) bool { return lang.Stem(other) == s.Name }) {
			return true
		}
	}
	// It is inherited, as far as can be told.
	return file.Open && (!lang.IsCapitalized(s.Name) || s.DefinedIn(func(_ string, other *lang.File) bool { return other.Language == file.Language }))
}

func publisher(pkg string) string {
	parts := strings.Split(pkg, ".")
	return strings.Join(parts[:min(len(parts), 3)], ".")
}

// builtins are the classes of java.lang that a project is likely to shadow.
const builtins lang.WordSet = `
AutoCloseable Boolean Byte Character Class Comparable Deprecated Double Enum Error Exception Float Integer Iterable Long
Math Module Number Object Override Package Process Record Runnable Runtime RuntimeException Short String StringBuilder
System Thread Throwable Void`
