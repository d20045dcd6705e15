package php

import (
	"encoding/json"
	"io/fs"
	"path"
	"strings"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
)

var linters = linter.Tools{
	Tools: []linter.Tool{
		{
			Name: "phpstan analyse", Extensions: ".php", Project: manifest, Configs: []string{"phpstan.neon", "phpstan*.dist*"},
			Settings: []string{"phpstan*.neon"},
			Writes:   []string{"--generate-baseline", "-b"}, Drops: []string{"--error-format="}, Needs: [][]string{{"--error-format=raw"}, {"--no-progress"}},
		},
		{
			Name: "psalm", Extensions: ".php", Project: manifest, Configs: []string{"psalm.xml*"}, Settings: []string{"psalm-baseline.xml"},
			Writes: []string{"--alter"}, Drops: []string{"--output-format=", "--shepherd"}, Needs: [][]string{{"--output-format=emacs"}},
		},
		{
			Name: "phpcs", Extensions: ".php", Configs: []string{"phpcs.xml*", ".phpcs.xml*"}, Drops: []string{"--report="},
			Needs: [][]string{{"--report=emacs"}},
		},
		{
			Name: "php-cs-fixer fix", Extensions: ".php", Configs: []string{".php-cs-fixer*.php"},
			WritesUnasked: true, Drops: []string{"--diff", "--format="}, Needs: [][]string{{"--dry-run"}}, Formats: []string{},
		},
		{Name: "pint", Extensions: ".php", Configs: []string{"pint.json"}, WritesUnasked: true, Needs: [][]string{{"--test"}}, Formats: []string{}},
	},
	Read: readComposer, Scripts: composerScripts, Folders: []string{"vendor/bin"},
}

func readComposer(argv []string) (call linter.Call, known bool) {
	rest := linter.SkipFlags(argv[1:])
	switch program := path.Base(argv[0]); {
	case len(rest) == 0:
		return call, false
	case program == "php" && strings.Contains(rest[0], "vendor/bin/"):
		return linter.Call{Command: rest}, true
	case program != "composer":
		return call, false
	case rest[0] == "exec":
		return linter.Call{Command: runner.Without(rest[1:], "--")}, true
	case len(rest) > 1 && (rest[0] == "run" || rest[0] == "run-script"):
		rest = rest[1:]
	}
	return linter.Call{Scripts: rest[:1]}, true
}

func composerScripts(tree fs.FS, dir string) linter.Scripts {
	var project struct{ Scripts map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(runner.Read(tree, dir, manifest)), &project) // what has another form is left empty
	scripts := linter.Scripts{}
	for name, value := range project.Scripts {
		lines := []string{""}
		if json.Unmarshal(value, &lines[0]) != nil {
			_ = json.Unmarshal(value, &lines)
		}
		for _, line := range lines {
			if reference, found := strings.CutPrefix(line, "@"); found && strings.HasPrefix(reference, "php ") {
				line = reference
			} else if found {
				line = "composer " + reference
			}
			scripts[name] += line + "\n"
		}
	}
	return scripts
}
