package contracts_test

import (
	"encoding/json"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/evidence/contracts"
	"gateloop/evidence/delta/deltatest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestCheck(t *testing.T) {
	deltatest.Run(t, func(t *testing.T, c deltatest.Case) (got []string) {
		var contract contracts.Contract
		if err := json.Unmarshal([]byte(c.Settings["contract"]), &contract); err != nil {
			t.Fatal(err)
		}
		breaches, err := contracts.Check(c.Delta, []contracts.Contract{contract})
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range breaches {
			got = append(got, deltatest.Finding(b.File, b.Line, b.To))
		}
		return got
	})
}

func TestValidate(t *testing.T) {
	for source, want := range map[string]string{
		`{"layers": ["a", "b"]}`:                  "",
		`{"from": ["a"], "forbid": ["b"]}`:        "",
		`{"from": ["a"]}`:                         "either",
		`{"layers": ["a", "b"], "forbid": ["c"]}`: "either",
		`{"layers": ["a"]}`:                       "at least two",
		`{"layers": ["a", "b", "a"]}`:             "twice",
		`{"layers": ["a", "../b"]}`:               "leaves the repository",
	} {
		var c contracts.Contract
		if err := json.Unmarshal([]byte(source), &c); err != nil {
			t.Fatal(err)
		}
		if err := c.Validate(""); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
