package ruby

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
)

const lintedExtensions = ".rb .rake .gemspec .ru"

var linters = linter.Tools{
	Tools: []linter.Tool{
		{
			Name: "rubocop", Extensions: lintedExtensions, Configs: []string{".rubocop.yml"}, Settings: []string{".rubocop_todo.yml"},
			Writes: []string{
				"-a", "-A", "-x", "--autocorrect", "--autocorrect-all", "--auto-correct", "--auto-correct-all", "--fix-layout", "--auto-gen-config",
			},
			Drops: []string{"-f=", "--format=", "-o=", "--out="}, Needs: [][]string{{"--format=emacs"}, {"--force-exclusion"}, {"--cache=false"}},
			Actions: []string{"reviewdog/action-rubocop"}, HookIDs: map[string]string{"rubocop": ""},
		},
		{
			Name: "standardrb", Extensions: lintedExtensions, Configs: []string{".standard.yml"}, Settings: []string{".standard_todo.yml"},
			Covers: []string{"rubocop"},
			Writes: []string{"--fix", "--fix-unsafely"}, Needs: [][]string{{"--no-fix"}, {"--cache=false"}},
			Actions: []string{"standardrb/standard-ruby-action"},
		},
	},
	Read: readLauncher, Scripts: rakeTasks,
}

func readLauncher(argv []string) (call linter.Call, known bool) {
	switch program := path.Base(argv[0]); {
	case program == "bundle" && len(argv) > 2 && argv[1] == "exec":
		return linter.Call{Launcher: argv[:2], Command: argv[2:]}, true
	case program == "rake" && len(argv) == 1:
		return linter.Call{Scripts: []string{"default"}}, true
	case program == "rake":
		return linter.Call{Scripts: argv[1:]}, true
	}
	return call, false
}

var (
	rakeTask  = regexp.MustCompile(`^\s*task[ (]+[:"']?([\w:]*\w)["']?(?::|\s*=>)?(.*)`)
	rakeShell = regexp.MustCompile(`\b(?:sh|system)[ (]+(?:"([^"#]*)"|'([^']*)')\s*(?:[)}]|$)`)
	rakeWord  = regexp.MustCompile(`\w[\w:]*`)
)

// rakeTasks returns what each task needs, and the commands that it spells out.
func rakeTasks(tree fs.FS, dir string) linter.Scripts {
	tasks, name := linter.Scripts{}, ""
	for line := range strings.SplitSeq(runner.Read(tree, dir, "Rakefile"), "\n") {
		if m := rakeTask.FindStringSubmatch(line); m != nil {
			needs, _, _ := strings.Cut(strings.Replace(m[2], " do", "{", 1), "{")
			name = m[1]
			for _, need := range rakeWord.FindAllString(needs, -1) {
				tasks[name] += "rake " + need + "\n"
			}
		}
		switch m := rakeShell.FindStringSubmatch(line); {
		case m != nil && name != "":
			tasks[name] += m[1] + m[2] + "\n"
		case strings.Contains(line, "RuboCop::RakeTask.new"):
			tasks["rubocop"] = "bundle exec rubocop"
		case strings.Contains(line, "standard/rake"):
			tasks["standard"] = "bundle exec standardrb"
		}
	}
	return tasks
}
