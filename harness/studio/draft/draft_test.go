package draft

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"gateloop/workflows"
)

const commented = `// Nightly.
{
  "x-owner": {"team": "qa"}, // unknown
  // How it is called.
  "name": "nightly",
  "preparation_agent": "proteus",
  "loop_agents": [ // the loop
    // writes
    "amala", // first
    {"script": ["make", "a b"], "x-note": 1},
    "vera" // last
    // the end
  ],
  "max_loops": "3" // quoted
}
`

func edited(t *testing.T, source string, edit func(*Draft)) string {
	t.Helper()
	f, err := Read("w.json", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	again, _ := Read("w.json", []byte(source))
	edit(&again.Draft)
	return string(f.Write(again.Draft))
}

func TestOnlyWhatChangedIsWritten(t *testing.T) {
	const want = `// Nightly.
{
  "x-owner": {"team": "qa"}, // unknown
  // How it is called.
  "preparation_agent": [],
  "loop_agents": [ // the loop
    {"agent": "vera", "timeout": 60}, // last
    {"script": ["make", "a b"], "x-note": 1, "name": "build"},
    // writes
    "amala" // first
    // the end
  ],
  "max_loops": "3", // quoted
  "gate": false,
  "opencode_defaults": {"extra_args": ["-a", "b c"]},
  "finalization_agents": ["proteus", "fixer"]
}
`
	for name, saved := range map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		if got := edited(t, saved(commented), func(*Draft) {}); got != saved(commented) {
			t.Errorf("%s, with no edit:\n%s", name, got)
		}
		got := edited(t, saved(commented), func(d *Draft) {
			maps.Copy(d.Settings, Values{"name": "", "gate": "false", "opencode_defaults.extra_args": `-a "b c"`})
			loop := d.Slots[workflows.Loop]
			slices.Reverse(loop)
			loop[0].Options["timeout"], loop[1].Options["name"] = "60", "build"
			d.Slots[workflows.Finalization] = append(d.Slots[workflows.Preparation], Slot{Kind: "agent", Target: "fixer"})
			d.Slots[workflows.Preparation] = nil
		})
		if got != saved(want) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestEveryKeyHasAField(t *testing.T) {
	schema, err := workflows.Schema()
	if err != nil {
		t.Fatal(err)
	}
	check := func(fields []Field, key string) {
		if !slices.ContainsFunc(fields, func(f Field) bool { return f.Key == key }) {
			t.Errorf("no field for %s", key)
		}
	}
	for key, property := range schema.Properties {
		for inner := range property.Properties {
			check(Settings, key+"."+inner)
		}
		if len(property.Properties) == 0 && !strings.Contains(key, "_agent") && key != "$schema" {
			check(Settings, key)
		}
	}
	for key := range schema.Defs["slot"].Properties {
		check(slices.Concat(Options, targets), key)
	}
}

// What is written reads back as it was given.
func FuzzWrite(f *testing.F) {
	for _, seed := range []string{commented, "{}", "{ // c\n}", `{"name": "a", /* b */ "model": 1 /* c */, "loop_agents": [/* d */ "a" /* e */, null,],}`} {
		f.Add(seed, "a <b>")
	}
	f.Fuzz(func(t *testing.T, source, model string) {
		if _, err := Read("w.json", []byte(source)); err != nil || strings.Contains(model, "\r") || strings.ToValidUTF8(model, "") != model {
			return
		}
		slots := 0
		written := edited(t, source, func(d *Draft) {
			d.Settings["name"], d.Settings["model"], d.Settings["opencode_defaults.model"] = "", model, model
			d.Slots[workflows.Loop] = append(d.Slots[workflows.Loop], Slot{Kind: "script", Target: "true"})
			slices.Reverse(d.Slots[workflows.Loop])
			slots = len(d.Slots[workflows.Loop])
		})
		back, err := Read("w.json", []byte(written))
		if err != nil || back.Settings["name"] != "" || back.Settings["model"] != model || len(back.Slots[workflows.Loop]) != slots {
			t.Errorf("%v:\n%s", err, written)
		}
	})
}
