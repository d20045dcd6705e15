//go:build e2e

package cond

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os/exec"
	"testing"
)

var (
	seed       = flag.Uint64("seed", 1, "seed of the generated conditions")
	conditions = flag.Int("conditions", 10000, "how many conditions to generate")
)

const oracle = `
import json, sys, warnings
warnings.simplefilter("ignore")
job = json.load(sys.stdin)
def answer(source):
    if sys.version_info < (3, 12) and "sum(" in source and "." in source:
        return "too old"  # its sum() rounds floats otherwise
    try:
        value = eval(source, dict(job["vars"]))
    except SyntaxError:
        return "refused"
    except Exception:
        return "raises"
    return "%s %r" % (bool(value), value)
json.dump([answer(s) for s in job["sources"]], sys.stdout)
`

// TestAgreesWithPython compares each condition's truth and the repr of its value, or that both sides raise.
func TestAgreesWithPython(t *testing.T) {
	sources := generateConditions(*seed, *conditions)
	for _, c := range pythonValues {
		sources = append(sources, c[0])
	}
	job, err := json.Marshal(map[string]any{"vars": sampleVars(), "sources": sources})
	if err != nil {
		t.Fatal(err)
	}
	python := exec.Command("python3", "-c", oracle)
	python.Stdin, python.Stderr = bytes.NewReader(job), t.Output()
	out, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	var answers []string
	if err := json.Unmarshal(out, &answers); err != nil {
		t.Fatal(err)
	}
	raising, limited, old := 0, 0, 0
	for i, source := range sources {
		if answers[i] == "too old" {
			old++
			continue
		}
		condition, err := Compile(source, sampleNames)
		if (err != nil) != (answers[i] == "refused") {
			t.Errorf("%s\n  ours:   %v\n  Python: %s", source, err, answers[i])
		}
		if err != nil {
			continue
		}
		v, err := condition.run(sampleVars())
		got := new(machine).repr(truth(v)) + " " + new(machine).repr(v)
		if raised, ok := errors.AsType[*exception](err); ok && raised.class == "LimitError" && answers[i] != "raises" {
			limited++
			continue
		} else if ok {
			got = "raises"
			raising++
		}
		if got != answers[i] || err != nil && got != "raises" {
			t.Errorf("%s\n  ours:   %s (%v)\n  Python: %s", source, got, err, answers[i])
		}
	}
	t.Logf("%d conditions; %d raise; %d pass a limit that Python lacks; %d need Python 3.12", len(sources), raising, limited, old)
	if raising+old > len(sources)/2 || limited > len(sources)/1000 {
		t.Error("too few conditions have a value to compare")
	}
}
