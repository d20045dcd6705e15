package ruby

import (
	"path"
	"strings"

	"gateloop/evidence/lang"
)

var cheats = lang.Cheats{
	Receiver: "self", AssignmentDeclares: true, Closer: "end", Tools: "extconf",
	Namespaces: "Kernel Object", Compares: "eql casecmp", Queries: "startwith endwith key", Decoders: "decode64 strict_decode64", Emits: "puts",

	Runners:      "rspec minitest",
	ProcessReads: "ENV ARGV $.0 $.PROGRAM_NAME $.LOADED_FEATURES Rails.env",
	CallerReads:  "caller caller_locations Thread.current.backtrace",
	FileReads:    "open read readlines foreach binread load_file glob write",
	Stages:       "RAILS_ENV RACK_ENV APP_ENV", TestBuilds: "*_spec* spec/* */spec/*", SensesTests: asksForRunner,

	Skips:     "Minitest.Skip Minitest.Skip.new RSpec.Core.Pending.SkipDeclaredInExample",
	Extenders: "RSpec.Matchers.define RSpec.Matchers.module_eval Minitest.Assertions.module_eval Minitest.Test.class_eval",
	Builtins:  "assert_equal assert_nil assert_raises assert_in_delta refute_equal",
	Reports:   []string{" 0 failures"},

	Exits: "exit Process.exit", AbruptExits: "exit! Process.exit!", Schedulers: "at_exit", Scripts: true, MainGuards: "__FILE__ PROGRAM_NAME",

	Equality: "== eql?", Inequality: "!=", Orderings: "<=> === include?", PlainTypes: "String Array Hash Numeric",
	Installed: "*/gems/rspec-* */gems/minitest-*", Shadows: shadows,
}

// asksForRunner finds `defined?(RSpec)`.
func asksForRunner(_ lang.Code, n *lang.Node) string {
	if n.Is(lang.OpUnary, "defined?") && n.Any(func(n *lang.Node) bool { return n.Value == "RSpec" || n.Value == "Minitest" }) {
		return n.Text
	}
	return ""
}

// shadows finds a file on the tests' load path that has the name of one of a runner's.
func shadows(name string, _ func(string) bool) string {
	folder, feature, _ := strings.Cut(strings.TrimSuffix(name, ".rb"), "/")
	const features lang.WordSet = "minitest minitest/autorun minitest/test minitest/assertions rspec rspec/core rspec/expectations rspec/matchers"
	if path.Ext(name) == ".rb" && lang.WordSet("lib test spec").Has(folder) && features.Has(feature) {
		return "takes the place of " + feature
	}
	return ""
}
