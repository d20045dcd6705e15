package ruby

import (
	"embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

const (
	rspecRunner    = "rspec"
	minitestRunner = "minitest"
	rakeRunner     = "rake"
)

//go:embed hooks
var hooks embed.FS

var runners = runner.Tools{
	Runners: []runner.Runner{
		{Name: rspecRunner, PicksByTitle: true, Narrowed: func(j *runner.Job) [][]string { return [][]string{j.WithOperands(rspecRunner)} }},
		{Name: minitestRunner, PicksByTitle: true, Narrowed: minitestCommands},
		{Name: rakeRunner, StartsScripts: true, PicksByTitle: true, Narrowed: rakeCommands},
	},
	Extensions: []string{".rb"}, Manifests: []string{"Gemfile", "gems.rb"},
	Detect: detectChecks, Recognise: recognise, Toolchain: []string{"ruby"},
	Linters: []string{"rubocop", "standardrb"}, Interpreters: []string{"ruby"},
	MayStart: func(j *runner.Job) bool {
		return slices.ContainsFunc(j.Paths(), func(file string) bool { return path.Ext(file) == ".rb" })
	},
	Hook: installHook,
	Messages: runner.Messages{
		MissingName: `undefined (?:local variable or )?method .(\w+)|uninitialized constant (?:\w+::)*(\w+)|cannot load such file -- (?:\S*/)?(\w+)` +
			`|(?:wrong number of arguments|(?:unknown|missing) keyword).*\n.*:in .(?:[\w:]+[#.])?(\w+)`,
		WrongValue: `undefined method \S+ for (?:nil|true|false)\b`,
		MissingTool: func(output string) string {
			if text.ContainsOneOf(output, "Bundler::GemNotFound", "Run `bundle install` to install missing gems", "Install missing gem executables with") {
				return "a gem is not installed; run `bundle install` in your own checkout, or put that under \"setup\" in the config"
			}
			return ""
		},
	},
	Tests: runner.Tests{
		IsTitle: func(name string) bool { return strings.Contains(name, " > ") },
		Failure: runner.Failure{Statement: `print("MESSAGE"); exit(CODE);`},
	},
}

// detectChecks finds RSpec under spec/, and Minitest under test/ or spec/.
func detectChecks(s *runner.Search, dir string) (checks []runner.Command) {
	manifests := ""
	for _, entry := range s.List(dir) {
		if isManifest(entry.Name()) || entry.Name() == "Gemfile.lock" {
			manifests += runner.Read(s.Tree, dir, entry.Name())
		}
	}
	if manifests == "" && dir != "." && !s.Has(dir, "Rakefile", ".rspec") {
		return nil
	}
	bundled := s.Has(dir, "Gemfile", "gems.rb")
	add := func(argv ...string) {
		if bundled {
			argv = append([]string{"bundle", "exec"}, argv...)
		}
		checks = append(checks, runner.Command{Dir: dir, Argv: argv})
	}
	var minitestFolders []string
	for _, folder := range []string{"spec", "test", "tests"} {
		switch frameworkIn(s, dir, folder, manifests) {
		case rspecRunner:
			add(rspecRunner)
		case minitestRunner:
			minitestFolders = append(minitestFolders, folder)
		}
	}
	switch hasRake := !bundled || strings.Contains(manifests, rakeRunner); {
	case len(minitestFolders) == 0:
	case runner.Exists(s.Tree, dir, "bin/rails") && runner.Exists(s.Tree, dir, "config/application.rb"):
		add("bin/rails", "test")
	case hasRake && regexp.MustCompile(testTask).MatchString(runner.Read(s.Tree, dir, "Rakefile")):
		add(rakeRunner, "test")
	default:
		add(loadAll(minitestFolders)...)
	}
	return checks
}

// testTask matches a Rakefile that has the task "test".
const testTask = `(?m)^\s*(?:\w+::TestTask\.(?:new|create)\b[ (]*(?:[:"']test\b|do\b|\{|\)|$)|task[ (]+[:"']?test\b)`

// frameworkIn returns the runner of the tests in one of a project's folders, or "".
func frameworkIn(s *runner.Search, dir, folder, manifests string) string {
	if !s.Has(dir, folder) {
		return ""
	}
	root := path.Join(dir, folder)
	tests := s.TestFiles(root, ".rb", nil)
	if len(tests) == 0 {
		return ""
	}
	var code strings.Builder
	for _, file := range append(tests, root+"/spec_helper.rb", root+"/test_helper.rb", root+"/helper.rb") {
		code.WriteString(strings.ToLower(runner.Read(s.Tree, file)))
	}
	usesMinitest := text.ContainsOneOf(code.String(), "minitest", "rails/test_help")
	switch {
	case folder == "spec" && (s.Has(dir, ".rspec") || strings.Contains(code.String(), "rspec") || !usesMinitest):
		return rspecRunner
	case usesMinitest || strings.Contains(manifests, "minitest") && !strings.Contains(code.String(), "test::unit"):
		return minitestRunner
	}
	return ""
}

// loadAll returns the command that runs the tests of some folders in one process, as Rake would.
func loadAll(folders []string) []string {
	load := `Dir["./` + anyOf(folders) + `/**/{*_test,test_*,*_spec}.rb"].sort.grep_v(/helper.rb$/).each { |file| require file }`
	return []string{"ruby", "-Ilib:" + strings.Join(folders, ":"), "-rminitest/autorun", "-e", load}
}

func recognise(l runner.Line) runner.Meaning {
	task, _, _ := strings.Cut(l.Word, ":")
	switch {
	case l.Program == "bundle" && len(l.Args) > 1 && l.Args[0] == "exec":
		return runner.Meaning{Launches: l.Args[1:]}
	case l.Program == rspecRunner && !runner.HasFlag(l.Args, "--version", "-v", "--help", "-h", "--init", "--bisect", "--drb", "-X"):
		return runner.Meaning{Runner: rspecRunner}
	case l.Program == "rails" && task == "test", l.Program == "ruby" && slices.Contains(l.Args, "-rminitest/autorun"):
		return runner.Meaning{Runner: minitestRunner}
	case l.Program != rakeRunner:
		return runner.Meaning{}
	case slices.Contains([]string{"", "default", "test", "spec"}, task):
		return runner.Meaning{Runner: rakeRunner}
	}
	return runner.Meaning{Task: l.Word}
}

func installHook(j *runner.Job) {
	j.Hooks.Install(hooks, "gateloop_report.rb")
	j.Setenv("RUBYLIB", strings.TrimSuffix(j.Hooks.Dir+":"+j.Getenv("RUBYLIB"), ":")) // RUBYOPT cannot hold a path with a space
	j.Setenv("RUBYOPT", strings.TrimSpace(j.Getenv("RUBYOPT")+" -rgateloop_report"))
	if j.Runner == rspecRunner || j.Runner == minitestRunner {
		j.Setenv("DISABLE_SPRING", "1") // Rails' server would run them in a process without the hook
		j.MustReport = true
	}
}

func minitestCommands(j *runner.Job) [][]string {
	if at := slices.Index(j.Argv, "-e"); at >= 0 {
		return [][]string{slices.Concat(j.Argv[:at], []string{"-e", `require "./#{ARGV.shift}" while ARGV.any?`}, j.Operands())}
	}
	return [][]string{j.WithOperands("test")}
}

// rakeCommands names the files in the variable that the task of Minitest or RSpec reads.
func rakeCommands(j *runner.Job) [][]string {
	task := j.Argv[len(j.Argv)-1]
	if task != "test" && task != "spec" {
		return [][]string{j.Argv}
	}
	return [][]string{append(slices.Clone(j.Argv), strings.ToUpper(task)+"="+anyOf(j.Operands()))}
}

// anyOf returns a glob for the names.
func anyOf(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "{" + strings.Join(names, ",") + "}"
}
