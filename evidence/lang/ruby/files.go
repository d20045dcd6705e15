package ruby

import "gateloop/evidence/lang"

var files = lang.Files{
	Tests:       &lang.TestNames{Suffixes: []string{"_test", "_spec"}, FolderPrefixes: []string{"test_", "spec_", "tc_"}, Folders: []string{"spec"}},
	Interpreted: true,

	IsManifest:     isManifest,
	Lockfiles:      map[string]string{"Gemfile.lock": "Gemfile", "gems.locked": "gems.rb"},
	RunnerSettings: []string{".rspec", "rakefile", ".simplecov"},
	Schemas:        []string{"schema.rb"},

	Silencers: []string{"#rubocop:disable", "#rubocop:todo", "#standard:disable", "#:nocov:"},
	Linters:   lang.Linters{Own: []string{"rubocop.yml", "rubocop_todo.yml", "standard.yml"}},
}
