package config

import (
	"slices"
	"testing"
	"testing/fstest"

	"gateloop/gates"
)

func TestFlagsBeatTheConfigWhichBeatsTheDefaults(t *testing.T) {
	cfg, err := LoadFrom(fstest.MapFS{
		"gateloop.json": {Data: []byte(`{"executor": "Codex", "model": "big", "fail_on": "RISK", "timeout": 0, "deny": ["a"],
			"checks": ["x", {"command": "y", "dir": "d"}]}`)},
		"openloop.json": {Data: []byte(`{"default_timeout": 5}`)},
	}, "/repo")
	if err != nil {
		t.Fatal(err)
	}
	inLowerCase := cfg.Executor == "codex" && cfg.FailOn == gates.Risk
	if !inLowerCase || *cfg.Timeout != 0 || *cfg.MaxLoops != 3 || cfg.Checks[1].Dir != "d" {
		t.Errorf("got %+v", cfg.Options)
	}
	got := cfg.With(Options{Executor: "gemini", MaxLoops: new(7), Deny: []string{"b"}})
	otherAgent := got.Executor == "gemini" && got.Model == ""
	if !otherAgent || *got.MaxLoops != 7 || !slices.Equal(got.Deny, []string{"a", "b"}) || len(got.Checks) != 2 {
		t.Errorf("got %+v", got.Options)
	}
}

func TestOpenLoopsConfigIsReadWhenItIsTheOnlyOne(t *testing.T) {
	cfg, err := LoadFrom(fstest.MapFS{"openloop.json": {Data: []byte(`{"default_timeout": 5, "workdir": null, "opencode_defaults": {"model": "m"}}`)}}, "/repo")
	if err != nil || *cfg.Timeout != 5 || cfg.OpenCodeDefaults.Model != "m" {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func TestAMistypedValueIsOneMistake(t *testing.T) {
	_, err := Parse("c", []byte(`{"max_loops": "2"}`), "/repo")
	if want := `c:1: max_loops must be a whole number, not "2"`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
