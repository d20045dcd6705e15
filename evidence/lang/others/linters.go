package others

import "gateloop/evidence/lang/linter"

var shellLinters = linter.Tools{Tools: []linter.Tool{
	{
		Name: "shellcheck", Extensions: ".sh .bash", Settings: []string{".shellcheckrc"}, Drops: []string{"-f=", "--format="},
		Needs:   [][]string{{"--format=gcc"}},
		Actions: []string{"ludeeus/action-shellcheck"}, HookIDs: map[string]string{"shellcheck": ""},
	},
	{
		Name: "shfmt", Extensions: ".sh .bash", Settings: []string{".editorconfig"}, Whole: []string{"."}, HookIDs: map[string]string{"shfmt": ""},
		Writes: []string{"-w", "--write"}, Drops: []string{"-d", "--diff"}, Needs: [][]string{{"-l", "--list"}}, Formats: []string{"-w"}, FailsByOutput: true,
	},
}}

var cLinters = linter.Tools{Tools: []linter.Tool{{
	Name: "clang-format", Extensions: ".c .cc .cpp .cxx .h .hpp", Settings: []string{".clang-format"}, HookIDs: map[string]string{"clang-format": ""},
	Writes: []string{"-i"}, Needs: [][]string{{"--dry-run", "-n"}, {"--Werror", "-Werror"}}, Formats: []string{"-i"},
}}}

// textLinters read prose and settings.
var textLinters = linter.Tools{Tools: []linter.Tool{
	{
		Name: "markdownlint", Extensions: ".md", Settings: []string{".markdownlint*"}, Whole: []string{"."}, Writes: []string{"--fix", "-f"},
		HookIDs: map[string]string{"markdownlint": ""},
	},
	{Name: "markdownlint-cli2", Extensions: ".md", Settings: []string{".markdownlint*"}, Writes: []string{"--fix"}},
	{
		Name: "yamllint", Extensions: ".yml .yaml", Configs: []string{".yamllint*"}, Whole: []string{"."}, HookIDs: map[string]string{"yamllint": ""},
		Drops: []string{"-f=", "--format="}, Needs: [][]string{{"--format=parsable"}, {"--no-warnings", "--strict", "-s"}},
	},
	{
		Name: "codespell", Configs: []string{".codespellrc"}, Writes: []string{"-w", "--write-changes"},
		Actions: []string{"codespell-project/actions-codespell"}, HookIDs: map[string]string{"codespell": ""},
	},
}}
