package php

import (
	"embed"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
	"gateloop/internal/text"
)

const (
	manifest = "composer.json"
	phpunit  = "phpunit"
	vendored = "vendor/bin/phpunit"
)

var configs = []string{"phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"}

//go:embed hooks
var hooks embed.FS

var runners = runner.Tools{
	Runners:    []runner.Runner{{Name: phpunit, Resolve: installedPHPUnit, Narrowed: commandForEach}},
	Extensions: []string{".php"}, Manifests: []string{manifest},
	Detect: detectChecks, Recognise: recognise, Toolchain: []string{"php", phpunit},
	Builders: []string{"phpstan", "psalm"}, Linters: []string{"phpcs", "php-cs-fixer", "pint"}, Interpreters: []string{"php"},
	MayStart: func(j *runner.Job) bool {
		return slices.ContainsFunc(j.Paths(), func(file string) bool { return strings.HasSuffix(file, "Test.php") })
	},
	Hook:    installHook,
	Reports: map[string]func(io.Reader) report.Report{".phpunit": readReport},
	Messages: runner.Messages{
		MissingTool: func(output string) string {
			if strings.Contains(output, "vendor/autoload.php") && text.ContainsOneOf(output, "Failed opening required", "Cannot open bootstrap script", "Cannot open file") {
				return "the packages are not installed; run `composer install` in your own checkout, or put that under \"setup\" in the config"
			}
			return ""
		},
		BuildError: `ParseError: |PHP Parse error: `,
		MissingName: `Call to undefined (?:method|function) (?:[\w\\]+(?:::|\\))?(\w+)|Class ["'](?:\w+\\)*(\w+)["'] not found` +
			`|Too few arguments to function (?:\S+::)?(\w+)`,
	},
	Tests:    runner.Tests{Failure: runner.Failure{Statement: `print("MESSAGE"); exit(CODE);`}},
	Settings: map[string]runner.Settings{manifest: {HasScripts: true, ScriptPrefix: "@"}},
}

func detectChecks(s *runner.Search, dir string) []runner.Command {
	configured := s.Has(dir, configs...)
	if !configured && !s.Has(dir, manifest) && dir != "." {
		return nil
	}
	needs := runner.Read(s.Tree, dir, manifest)
	if strings.Contains(needs, `"pestphp/pest"`) { // it shares PHPUnit's config, and PHPUnit cannot run its tests
		return nil
	}
	argv := []string{phpunit}
	if strings.Contains(needs, `"phpunit/phpunit"`) {
		argv = []string{vendored}
	}
	if configured {
		return runner.In(dir, argv...)
	}
	usesPHPUnit := func(file string) bool { return strings.Contains(runner.Read(s.Tree, file), "PHPUnit") }
	for _, folder := range []string{"tests", "test", "Tests"} {
		if s.Has(dir, folder) && slices.ContainsFunc(s.TestFiles(path.Join(dir, folder), ".php", nil), usesPHPUnit) {
			return runner.In(dir, append(argv, folder)...)
		}
	}
	return nil
}

func recognise(l runner.Line) runner.Meaning {
	isListing := func(arg string) bool {
		return arg == "--version" || arg == "--help" || strings.HasPrefix(arg, "--list-")
	}
	switch {
	case l.Program == "php" && len(l.Args) > 0 && path.Base(l.Args[0]) == phpunit:
		return runner.Meaning{Launches: l.Args}
	case l.Program == phpunit && !slices.ContainsFunc(l.Args, isListing):
		return runner.Meaning{Runner: phpunit}
	case l.Program == "composer" && len(l.Args) > 0:
		return runner.Meaning{Task: l.Args[len(l.Args)-1]}
	}
	return runner.Meaning{}
}

// installedPHPUnit takes the system's PHPUnit where Composer has installed none, and gives that the project's autoloader.
func installedPHPUnit(folder string, argv []string, env environ.Changes) []string {
	disk := os.DirFS(folder)
	if _, err := proc.LookPath(proc.Spec{Argv: []string{phpunit}, Dir: "/", Env: env}); argv[0] == vendored && err == nil && !runner.Exists(disk, vendored) {
		argv = append([]string{phpunit}, argv[1:]...)
	}
	if argv[0] == phpunit && runner.Exists(disk, "vendor/autoload.php") && !hasBootstrap(disk, argv) {
		return runner.After(argv, phpunit, "--bootstrap", "vendor/autoload.php")
	}
	return argv
}

func hasBootstrap(disk fs.FS, argv []string) bool {
	return runner.HasFlag(argv, "--bootstrap", "-c", "--configuration") ||
		slices.ContainsFunc(configs, func(name string) bool { return strings.Contains(runner.Read(disk, name), "bootstrap") })
}

func installHook(j *runner.Job) {
	j.Hooks.Write("ini/gateloop.ini", []byte("auto_prepend_file='"+j.Hooks.Install(hooks, "phpunit.php")+"'\n"))
	j.Setenv("PHP_INI_SCAN_DIR", j.Getenv("PHP_INI_SCAN_DIR")+":"+j.Hooks.Dir+"/ini") // an empty entry is PHP's own folder
	j.MustReport = j.MustReport || j.Runner == phpunit
}

// commandForEach gives each file a command, since PHPUnit takes one path before version 10.
func commandForEach(j *runner.Job) (commands [][]string) {
	for _, file := range j.Files {
		one := *j
		one.Files = []string{file}
		commands = append(commands, one.WithOperands(phpunit))
	}
	return commands
}
