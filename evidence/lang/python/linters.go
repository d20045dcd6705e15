package python

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

const lintedExtensions = ".py .pyi"

var (
	here        = []string{"."}
	ruffConfigs = []string{"ruff.toml", ".ruff.toml", "pyproject.toml#tool.ruff"}
)

var linters = linter.Tools{
	Tools: []linter.Tool{
		{
			Name: "ruff check", Extensions: lintedExtensions + " .ipynb", Whole: here, Configs: ruffConfigs, Settings: []string{".gitignore"},
			Writes:  []string{"--fix", "--fix-only", "--unsafe-fixes", "--add-noqa"},
			Drops:   []string{"--output-format=", "-o=", "--output-file=", "--watch", "-w", "--diff", "--statistics", "--show-fixes"},
			Needs:   [][]string{{"--no-fix"}, {"--output-format=concise"}, {"--force-exclude"}},
			Actions: []string{"astral-sh/ruff-action", "chartboost/ruff-action"}, HookIDs: map[string]string{"ruff": "", "ruff-check": ""},
		},
		{
			Name: "ruff format", Extensions: lintedExtensions + " .ipynb", Whole: here,
			Configs:       []string{"ruff.toml#[format]", ".ruff.toml#[format]", "pyproject.toml#tool.ruff.format"},
			Settings:      append([]string{".gitignore"}, ruffConfigs...),
			WritesUnasked: true, Drops: []string{"--diff"}, Needs: [][]string{{"--check"}, {"--force-exclude"}}, Formats: []string{},
			HookIDs: map[string]string{"ruff-format": ""},
		},
		{
			Name: "black", Extensions: lintedExtensions, Whole: here, Configs: []string{"pyproject.toml#tool.black"}, Settings: []string{".gitignore"},
			WritesUnasked: true, Drops: []string{"--diff", "--color", "-q", "--quiet", "-v", "--verbose"}, Needs: [][]string{{"--check"}}, Formats: []string{},
			Actions: []string{"psf/black"}, HookIDs: map[string]string{"black": "", "black-jupyter": ""},
		},
		{
			Name: "isort", Extensions: lintedExtensions, Whole: here,
			Configs:       []string{".isort.cfg", "pyproject.toml#tool.isort", "setup.cfg#isort", "tox.ini#[isort]"},
			WritesUnasked: true, Drops: []string{"--diff", "--df"}, Needs: [][]string{{"--check-only", "--check", "-c"}}, Formats: []string{},
			Actions: []string{"isort/isort-action"}, HookIDs: map[string]string{"isort": "--filter-files"},
		},
		{
			Name: "flake8", Extensions: lintedExtensions, Configs: []string{".flake8", "setup.cfg#flake8", "tox.ini#[flake8]"},
			Drops:   []string{"--format=", "--statistics", "--show-source", "--output-file="},
			Actions: []string{"py-actions/flake8"}, HookIDs: map[string]string{"flake8": ""},
		},
		{Name: "pycodestyle", Extensions: lintedExtensions, Whole: here, Drops: []string{"--format=", "--statistics", "--show-source"}},
		{Name: "pydocstyle", Extensions: lintedExtensions, HookIDs: map[string]string{"pydocstyle": ""}},
		{
			Name: "pylint", Extensions: lintedExtensions, Configs: []string{".pylintrc", "pylintrc", "pyproject.toml#tool.pylint"}, Whole: here,
			Drops: []string{"-f=", "--output-format="}, Unresolved: []string{"E0401"}, HookIDs: map[string]string{"pylint": ""},
		},
		{
			Name: "mypy", Extensions: lintedExtensions, Whole: here, Configs: []string{"mypy.ini", ".mypy.ini", "pyproject.toml#tool.mypy", "setup.cfg#mypy"},
			Drops: []string{"--install-types", "--non-interactive", "--pretty"}, Needs: [][]string{{"--no-pretty"}},
			Unresolved: []string{"[import-not-found]", "[import-untyped]"},
			HookIDs:    map[string]string{"mypy": "--ignore-missing-imports --scripts-are-modules"},
		},
		{
			Name: "ty check", Extensions: lintedExtensions, Settings: []string{"ty.toml", "pyproject.toml#tool.ty"},
			Drops: []string{"--output-format=", "--watch", "-W"}, Needs: [][]string{{"--output-format=concise"}}, Unresolved: []string{"unresolved-import"},
		},
		{
			Name: "pyright", Extensions: lintedExtensions, Configs: []string{"pyrightconfig.json", "pyproject.toml#tool.pyright"},
			Drops: []string{"--watch", "-w", "--outputjson"}, Needs: [][]string{{"--level=error", "--warnings"}}, Unresolved: []string{"reportMissingImports"},
			Actions: []string{"jakebailey/pyright-action"}, HookIDs: map[string]string{"pyright": ""},
		},
	},
	Read: readLauncher, Scripts: projectScripts, TaskRunners: []string{"nox", "invoke", "inv"},
	Variables: []string{"UV_OFFLINE=1", "PIP_NO_INDEX=1"},
}

// valuedFlags are those of the launchers that take a value.
var valuedFlags = strings.Fields("--with --group --only-group --extra --python -p --from --spec --package --project --directory --with-requirements")

func readLauncher(argv []string) (call linter.Call, known bool) {
	program, args := path.Base(argv[0]), argv[1:]
	switch {
	case isPython(program) && len(args) > 1 && args[0] == "-m":
		return linter.Call{Launcher: []string{"python3", "-m"}, Command: args[1:]}, true
	case program == "tox":
		names := linter.Value(args, "-e")
		return linter.Call{Scripts: strings.Split(names, ",")}, true
	case program == "ruff" && len(args) > 0 && (args[0] == "." || strings.Contains(args[0], "/")): // as it was spelled before it had sub-commands
		return linter.Call{Command: append([]string{"ruff", "check"}, args...)}, true
	case program == "uv" && len(args) > 0 && args[0] == "tool":
		args = args[1:]
		fallthrough
	case strings.Contains(" uv poetry pipenv pdm pipx hatch ", " "+program+" "):
		if len(args) == 0 || args[0] != "run" {
			return call, false
		}
		args = args[1:]
	case program != "uvx" && program != "poe":
		return call, false
	}
	if rest := linter.SkipFlags(args, valuedFlags...); len(rest) > 0 {
		name, _, _ := strings.Cut(strings.Replace(rest[0], "==", "@", 1), "@")
		call.Command = append([]string{name}, rest[1:]...)
		if program == "pdm" || program == "poe" {
			call.Scripts, call.Args = rest[:1], rest[1:]
		}
	}
	return call, true
}

var (
	toxSection      = regexp.MustCompile(`(?m)^\[(testenv(?::[^\]\n]+)?)\]\n((?:(?:[^\[\n].*)?\n)*)`)
	toxCommands     = regexp.MustCompile(`(?m)^commands *=(.*\n(?:(?:[ \t#].*)?\n)*)`)
	toxEnvList      = regexp.MustCompile(`(?m)^env_?list *=(.*\n(?:[ \t].*\n)*)`)
	toxComment      = regexp.MustCompile(`(?m)^\s*;.*`)
	toxPlaceholders = regexp.MustCompile(`\{posargs:?([^{}]*)\}|\{tox_?(?:inidir|root)\}/?`)
)

// projectScripts returns the environments of tox, and the scripts of PDM and Poe.
func projectScripts(tree fs.FS, dir string) linter.Scripts {
	scripts := linter.Scripts{}
	tox := runner.Read(tree, dir, "tox.ini") + "\n"
	for _, section := range toxSection.FindAllStringSubmatch(tox, -1) {
		if commands := toxCommands.FindStringSubmatch(section[2]); commands != nil {
			script := toxPlaceholders.ReplaceAllStringFunc(toxComment.ReplaceAllString(commands[1], ""), toxValue)
			scripts[strings.TrimPrefix(section[1], "testenv:")] = strings.ReplaceAll(script, "{envpython}", "python3")
		}
	}
	if len(scripts) > 0 { // with no -e, tox runs those that it lists, and any without a section has the commands of [testenv]
		listed := strings.FieldsFunc(toxEnvList.ReplaceAllString(toxEnvList.FindString(tox), "$1"), func(r rune) bool { return r == ',' || r <= ' ' })
		scripts[linter.DefaultScript] = "tox -e " + strings.Join(append(slices.DeleteFunc(listed, func(name string) bool { return scripts[name] == "" }), "testenv"), ",")
	}
	var manifest struct {
		Tool struct {
			Tox struct {
				Env map[string]struct{ Commands [][]any }
			}
			PDM struct{ Scripts map[string]any }
			Poe struct{ Tasks map[string]any }
		}
	}
	_ = toml.Unmarshal([]byte(runner.Read(tree, dir, "pyproject.toml")), &manifest) // what has another form is left empty
	for name, env := range manifest.Tool.Tox.Env {
		for _, command := range env.Commands {
			var words []string
			for _, word := range command {
				if word, isText := word.(string); isText {
					words = append(words, word)
				}
			}
			scripts[name] += proc.Join(words) + "\n"
		}
	}
	for _, tasks := range []map[string]any{manifest.Tool.PDM.Scripts, manifest.Tool.Poe.Tasks} {
		for name, task := range tasks {
			if command, isText := task.(string); isText {
				scripts[name] = command
			}
		}
	}
	return scripts
}

func toxValue(placeholder string) string {
	if strings.HasPrefix(placeholder, "{tox") {
		return "./"
	}
	return toxPlaceholders.ReplaceAllString(placeholder, "$1")
}
