package javascript

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var references = lang.References{
	WeighModule: weighModule, WeighSymbol: weighSymbol, WeighPackage: weighPackage,
	Implicit: []string{"__esModule", "hasOwnProperty", "toString", "constructor"}, BuiltAs: []string{".js", ".json"}, NotInGlobs: []string{"default"},
	InScope: inScope, IsBuiltin: globals.Has,

	IsInstalled: isInstalled, Supplying: []string{`"NAME": false`, "^NAME"},
	MayHoldAliases: func(name string) bool {
		return text.ContainsOneOf(name, "config", "rc.", ".d.ts", "importmap", ".html")
	},

	EnvWords: []string{"env"}, VariablePrefixes: []string{"NPM_", "JEST_", "VITEST"},
	Variables: `MODE DEV PROD SSR BASE_URL NODE_ENV NODE_OPTIONS NODE_PATH NODE_DEBUG NODE_NO_WARNINGS NODE_DISABLE_COLORS NODE_EXTRA_CA_CERTS
		NODE_TLS_REJECT_UNAUTHORIZED NODE_V8_COVERAGE NODE_COMPILE_CACHE NODE_TEST_CONTEXT NODE_UNIQUE_ID NODE_CHANNEL_FD NODE_AUTH_TOKEN`,
	Commands: commands,
}

func weighModule(r lang.Reference) (o lang.Opinion) {
	if r.Target.Package != "" {
		o.Doubt = "a package of that name may be installed"
	} else if strings.Contains(string(r.Read(r.Above(path.Dir(r.From), "package.json"))), `"browser": {`) {
		o.Doubt = "the package's browser field may map it to another file"
	}
	return o
}

func weighSymbol(r lang.Reference) lang.Opinion {
	hasQuery := strings.Contains(r.Import.Path, "?") // A bundler makes another module of the file.
	augments := func(file string, source []byte) bool {
		return file != r.From && text.HasWord(source, "declare module") && text.HasWord(source, "interface "+r.Name)
	}
	return lang.Opinion{Exists: hasQuery || r.Name != "default" && (r.IsAssigned("defineProperty", "this", "self") || r.AnySource(augments))}
}

func weighPackage(r lang.Reference) (o lang.Opinion) {
	home := path.Dir(r.Above(path.Dir(r.From), "package.json", "deno.json"))
	if len(r.Under(path.Join(home, "src", strings.TrimPrefix(r.Name, "@")))) > 0 {
		o.Doubt = "a bundler may map the name to the folder that has it"
	}
	return o
}

func inScope(s *lang.Search, from string, _ *lang.File) bool {
	isScript := func(name string, file *lang.File) bool {
		return file.Open && s.Of(name).Family() == s.Of(from).Family()
	}
	if lang.IsCapitalized(s.Name) || s.DefinedIn(isScript) {
		s.Doubt = "it may be a global"
	}
	return false
}

func isInstalled(_ *lang.Project, host lang.Host, from, pkg string) bool {
	dirs := host.Above(from)
	for _, root := range host.Roots {
		dirs = slices.AppendSeq(dirs, lang.Up(filepath.Dir(root)))
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return lang.Exists(dir, "node_modules", pkg) || lang.Exists(dir, "node_modules", "@types", pkg)
	})
}

// globals are those that a project is likely to shadow.
const globals lang.WordSet = `
AbortController Blob Buffer Error Event File FormData Headers Map Promise Request Response Set TextDecoder TextEncoder
URL URLSearchParams WebSocket __dirname __filename after afterAll afterEach alert assert atob before beforeAll
beforeEach btoa cancelAnimationFrame clearImmediate clearInterval clearTimeout close confirm console crypto decodeURI
decodeURIComponent describe document encodeURI encodeURIComponent escape eval event expect exports fetch global
globalThis history isFinite isNaN it jest localStorage location module name navigator open origin parent parseFloat
parseInt performance print process queueMicrotask requestAnimationFrame require screen self sessionStorage setImmediate
setInterval setTimeout status structuredClone suite test top undefined unescape vi window`
