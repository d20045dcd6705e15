package javascript

import (
	"gateloop/evidence/lang"
)

var files = lang.Files{
	Tests: &lang.TestNames{
		Stems: []string{"test"}, Suffixes: []string{".test", ".spec", ".test-d", ".e2e-spec", "-test", "_test", "_spec", ".cy"},
		WholeFolder: true, NotEnding: []string{".d.ts", ".d.mts", ".d.cts"},
	},
	Interpreted: true,

	Manifests: []string{"package.json", "pnpm-workspace.yaml"},
	Lockfiles: map[string]string{
		"package-lock.json": "package.json", "npm-shrinkwrap.json": "package.json", "pnpm-lock.yaml": "package.json",
		"yarn.lock": "package.json", "bun.lock": "package.json", "bun.lockb": "package.json",
	},
	RunnerSettings: []string{
		"package.json", ".npmrc", ".taprc", "mocha.opts", "node.config.json", "jest.config.", "jest.setup.", "jest-setup.", "vitest.config.",
		"vitest.workspace.", "vitest.setup.", "vite.config.", ".mocharc.", "setuptests.", "karma.conf.", "ava.config.", "playwright.config.", "cypress.config.",
	},
	Vendored:    []string{"node_modules", "bower_components"},
	TestFolders: []string{"__tests__", "__test__"}, DataFolders: []string{"__fixtures__", "__snapshots__", "__mocks__"},

	Silencers: []string{
		"/eslint-disable", "*eslint-disable", "/oxlint-disable", "/biome-ignore", "/tslint:disable", "*tslint:disable", "/deno-lint-ignore",
		"@ts-ignore", "@ts-nocheck", "@ts-expect-error", "*istanbulignore", "*c8ignore", "*v8ignore",
	},
	Linters: lang.Linters{Names: []string{"eslint"}, Own: []string{"eslintrc", "eslint.config.", "eslintignore", "biome.json", "tsconfig"}},
}
