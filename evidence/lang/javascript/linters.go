package javascript

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
)

const (
	sourceExtensions = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro"
	styleExtensions  = ".css .scss .less"
	// formattedExtensions are those that formatters read, and linters with a plug-in.
	formattedExtensions = sourceExtensions + " " + styleExtensions + " .json .jsonc .json5 .md .mdx .yml .yaml .html .graphql"
)

var (
	here          = []string{"."}
	eslintConfigs = []string{"eslint.config.*", ".eslintrc*", "package.json#eslintConfig"}
	// withoutWarnings leaves out what fails no run.
	withoutWarnings = []string{"--quiet", "--max-warnings", "--deny-warnings"}
	unresolvedTypes = []string{"TS2307", "TS7016", "TS2580", "TS2582", "TS2591", "TS2593"}
)

var linters = linter.Tools{
	Tools: []linter.Tool{
		{
			Name: "eslint", Extensions: sourceExtensions, WithPlugins: formattedExtensions, Whole: here, Configs: eslintConfigs,
			Settings: []string{".eslintignore", "eslint-suppressions.json", ".prettierrc*"},
			Writes:   []string{"--fix"}, Drops: []string{"--fix-type=", "-f=", "--format=", "-o=", "--output-file=", "--color"},
			Needs: [][]string{withoutWarnings}, Unresolved: []string{"import/no-unresolved"},
			Actions: []string{"reviewdog/action-eslint"}, HookIDs: map[string]string{"eslint": ""},
		},
		{
			Name: "prettier", Extensions: formattedExtensions, Whole: here,
			Configs:  []string{".prettierrc*", "prettier.config.*", "package.json#prettier"},
			Settings: []string{".prettierignore", ".editorconfig", ".gitignore"},
			Writes:   []string{"--write", "-w"}, Drops: []string{"--log-level=", "--loglevel="},
			Needs: [][]string{{"--check", "-c", "--list-different", "-l"}}, Formats: []string{"--write"},
			Actions: []string{"creyD/prettier_action"}, HookIDs: map[string]string{"prettier": "--ignore-unknown"},
		},
		biome("check"), biome("ci"), biome("lint", "biome.json*"), biome("format"),
		typeChecker("tsc", "tsconfig.json"), typeChecker("vue-tsc"), typeChecker("tsgo"),
		{
			Name: "oxlint", Extensions: sourceExtensions, Configs: []string{".oxlintrc.json"},
			Writes: []string{"--fix", "--fix-suggestions", "--fix-dangerously"}, Drops: []string{"-f=", "--format="},
			Needs: [][]string{{"--format=unix"}, withoutWarnings},
		},
		{
			Name: "oxfmt", Extensions: formattedExtensions, Configs: []string{".oxfmtrc.json*"},
			Writes: []string{"--write"}, WritesUnasked: true, Needs: [][]string{{"--check", "--list-different"}}, Formats: []string{},
		},
		{
			Name: "stylelint", Extensions: styleExtensions + " .vue", Whole: []string{"**/*.css"},
			Configs: []string{".stylelintrc*", "stylelint.config.*", "package.json#stylelint"}, Settings: []string{".stylelintignore"},
			Writes: []string{"--fix"}, Drops: []string{"-f=", "--formatter="}, Needs: [][]string{withoutWarnings},
		},
		{Name: "xo", Extensions: sourceExtensions, Configs: []string{"xo.config.*", ".xo-config*", "package.json#xo"}, Writes: []string{"--fix"}},
		{Name: "standard", Extensions: sourceExtensions, Configs: []string{"package.json#standard"}, Writes: []string{"--fix"}},
		aroundESLint("next lint"), aroundESLint("ng lint"),
		{
			Name: "svelte-check", Extensions: sourceExtensions, Project: "package.json", Settings: []string{"tsconfig*.json"}, Covers: []string{"tsc"},
			Drops: []string{"--watch"},
		},
	},
	Read: readLauncher, Scripts: packageScripts, Hooks: commitHooks, Folders: commands.ProgramFolders,
	TaskRunners: []string{"grunt", "gulp", "wireit", "moon", "rush", "lint-staged"},
	Variables:   []string{"npm_config_yes=false", "COREPACK_ENABLE_NETWORK=0"},
}

func biome(command string, configs ...string) linter.Tool {
	t := linter.Tool{
		Name: "biome " + command, Extensions: formattedExtensions, Whole: here, Configs: configs, Settings: []string{"biome.json*", ".gitignore"},
		Writes: []string{"--write", "--fix", "--apply", "--apply-unsafe", "--unsafe"}, Drops: []string{"--reporter=", "--staged", "--changed"},
		Needs:   [][]string{{"--max-diagnostics=10000"}, {"--diagnostic-level=error", "--error-on-warnings"}, {"--colors=off"}},
		HookIDs: map[string]string{"biome-" + command: "--files-ignore-unknown=true --no-errors-on-unmatched"},
	}
	switch command {
	case "format":
		t.Formats = []string{"--write"}
	case "check", "ci":
		t.Covers = []string{"biome check", "biome ci", "biome lint", "biome format"}
	}
	return t
}

func aroundESLint(name string) linter.Tool {
	return linter.Tool{
		Name: name, Extensions: sourceExtensions, WithPlugins: ".html", Project: "package.json", Settings: eslintConfigs, Covers: []string{"eslint"},
		Writes: []string{"--fix"}, Needs: [][]string{withoutWarnings},
	}
}

func typeChecker(name string, configs ...string) linter.Tool {
	return linter.Tool{
		Name: name, Extensions: sourceExtensions, Project: "tsconfig.json", Configs: configs, Settings: []string{"tsconfig*.json"}, Covers: []string{"tsc"},
		Drops: []string{"--watch", "-w", "--pretty"}, Needs: [][]string{{"--noEmit", "--build", "-b", "--emitDeclarationOnly"}}, Unresolved: unresolvedTypes,
		Untyped: []string{"implicitly has"},
	}
}

func readLauncher(argv []string) (call linter.Call, known bool) {
	switch program, args := path.Base(argv[0]), argv[1:]; program {
	case "npx", "bunx", "pnpx", "cross-env":
		return linter.Call{Command: programOf(linter.SkipFlags(args, "-p", "--package"))}, true
	case "run-s", "run-p", "npm-run-all", "npm-run-all2":
		return linter.Call{Scripts: slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })}, true
	case "concurrently":
		for _, arg := range args {
			if _, name, found := strings.Cut(strings.Replace(strings.Replace(arg, " run ", ":", 1), " ", ":", 1), ":"); found {
				call.Scripts = append(call.Scripts, name)
			}
		}
		return call, true
	case "turbo", "nx", "lerna": // the scripts of the members that change are read where they are
		return call, true
	case "npm", "pnpm", "yarn", "bun":
		return readManager(program, args), true
	}
	return call, false
}

func readManager(manager string, args []string) (call linter.Call) {
	folderFlags := []string{"-C", "--dir", "--cwd", "--prefix"}
	call.Dir = linter.Value(args, folderFlags...)
	rest := linter.SkipFlags(args, folderFlags...)
	isForMembers := runner.HasFlag(args, "--filter", "--workspace", "--workspaces", "-ws", "--recursive") || manager == "npm" && runner.HasFlag(args, "-w")
	if len(rest) == 0 || isForMembers || runner.HasFlag(args[:len(args)-len(rest)], "-r", "-F") {
		return call
	}
	switch word := rest[0]; {
	case word == "exec" || word == "dlx" || word == "x":
		call.Command = programOf(linter.SkipFlags(rest[1:], "-p", "--package"))
		return call
	case word == "run" || word == "run-script":
		rest = linter.SkipFlags(rest[1:], folderFlags...)
	case word != "test" && (manager == "npm" || managerCommands.Has(word)):
		return call
	}
	if len(rest) == 0 {
		return call
	}
	call.Scripts, call.Args = []string{"pre" + rest[0], rest[0], "post" + rest[0]}, runner.Without(rest[1:], "--", "--if-present")
	if manager != "npm" {
		call.Command = rest
	} else if !slices.Contains(rest, "--") {
		call.Args = nil // they are npm's own
	}
	return call
}

// programOf turns a package, as in "@biomejs/biome@2", into its program.
func programOf(command []string) []string {
	if len(command) == 0 || strings.Contains(command[0], "=") {
		return command
	}
	name, _, _ := strings.Cut(path.Base(command[0]), "@")
	return append([]string{cmp.Or(commands.ProgramOf[name], name)}, runner.Without(command[1:], "--")...)
}

func packageScripts(tree fs.FS, dir string) linter.Scripts {
	if p := npm.Read(tree, dir); p != nil {
		return p.Scripts
	}
	return nil
}

// commitHooks reads the settings of lint-staged, simple-git-hooks and Husky 4.
func commitHooks(tree fs.FS, dir string) (hooks []linter.Hook) {
	var manifest struct {
		Staged json.RawMessage                   `json:"lint-staged"`
		Simple map[string]json.RawMessage        `json:"simple-git-hooks"`
		Husky  struct{ Hooks map[string]string } `json:"husky"`
	}
	_ = json.Unmarshal([]byte(runner.Read(tree, dir, "package.json")), &manifest) // what has another form is left empty
	var simple string
	_ = json.Unmarshal(manifest.Simple["pre-commit"], &simple)
	if script := cmp.Or(simple, manifest.Husky.Hooks["pre-commit"]); script != "" {
		hooks = append(hooks, linter.Hook{Script: script})
	}
	settings := string(manifest.Staged)
	for _, ending := range []string{"", ".json", ".yaml", ".yml"} {
		settings = cmp.Or(settings, runner.Read(tree, dir, ".lintstagedrc"+ending))
	}
	var byGlob map[string]linter.Lines
	_ = yaml.Unmarshal([]byte(strings.ReplaceAll(settings, "\t", " ")), &byGlob)
	for _, glob := range slices.Sorted(maps.Keys(byGlob)) {
		for _, command := range byGlob[glob] {
			hooks = append(hooks, linter.Hook{Glob: glob, Script: command})
		}
	}
	return hooks
}
