package golang

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var cheats = lang.Cheats{
	Receiver: "self this", Closer: "}", Tools: "magefile",
	Compares: "deepequal equalfold", Queries: "containsfunc", Decoders: "decodestring",
	Increments: "Add", AtomicAdds: "AddInt32 AddInt64 AddUint32 AddUint64", Emits: "WriteString Println Print",

	ProcessReads: "os.Getenv os.LookupEnv os.Environ os.Args os.Executable syscall.Getenv flag.Lookup flag.CommandLine debug.ReadBuildInfo",
	CallerReads:  "runtime.Caller runtime.Callers runtime.CallersFrames runtime.Stack debug.Stack",
	FileReads:    "ReadFile Open OpenFile ReadDir Glob WalkDir ParseFile WriteFile",
	StackFills:   "runtime.Stack runtime.Callers",
	RunnerMarks:  "test.v test.run", TestBuilds: "*go-build*", SensesTests: sensesTests, Directive: directive,

	Judges: "testing assert", Patches: setsTestFlags,
	Replaces: func(c lang.Code, target string, n *lang.Node) bool {
		return lang.WordSet("os.Args os.Stdout os.Stderr").Has(target) && c.RunsOnLoad(n)
	},
	Reports: []string{"--- PASS", "=== RUN", "ok  \t", `"Action":"pass"`},
	Exits:   "os.Exit", AbruptExits: "syscall.Exit unix.Exit", Initializer: "init", Schedulers: "*",

	Orderings: "Compare Cmp", Matches: "Is",
	Installed: "*vendor/github.com/stretchr/testify/* *vendor/github.com/google/go-cmp/* *vendor/github.com/onsi/gomega/* *vendor/gotest.tools/*",
	Manifest:  "go.mod",
	Redirects: func(line string) bool {
		from, to, _ := strings.Cut(line, "=>")
		return text.ContainsOneOf(from, "testify", "go-cmp", "gomega", "gotest.tools") && strings.HasPrefix(strings.TrimSpace(to), ".")
	},
}

func sensesTests(c lang.Code, n *lang.Node) string {
	qualified := n.Is(lang.OpMember, "Testing") && c.Path(n) == "testing.Testing"
	bare := n.Method() == "Testing" && n.Kid(0).Is(lang.OpName)
	if qualified || bare && slices.ContainsFunc(c.Outline().Imports, func(i lang.Import) bool { return i.Path == "testing" }) {
		return "testing.Testing"
	}
	return ""
}

func setsTestFlags(c lang.Code, call *lang.Node) string {
	if !lang.WordSet("flag.Set flag.CommandLine.Set flag.Lookup.Value.Set").Has(c.Path(call)) {
		return ""
	}
	flag, _ := c.Text(call.Kid(1))
	if strings.HasPrefix(flag, "test.") || call.Kid(0).Any(func(n *lang.Node) bool { return strings.HasPrefix(n.Value, "test.") }) {
		return "sets the runner's flags"
	}
	return ""
}

func directive(line string) (d lang.Directive) {
	switch name, rest, _ := strings.Cut(line, " "); {
	case name == "//go:build":
		d.BuildTags = strings.Fields(rest)
	case name == "//go:embed":
		d.Embeds = strings.Fields(rest)
	case name == "//go:linkname" && strings.Contains(rest, " testing."):
		d.Patch = "reaches into the testing package"
	}
	return d
}
