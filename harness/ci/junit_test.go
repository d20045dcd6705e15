package ci

import (
	"encoding/xml"
	"strings"
	"testing"
)

func TestControlCharactersStayTextInJUnit(t *testing.T) {
	v := hostileVerdict()
	v.Input.Evidence.Checks[0].Tests[0].Name = "red \x1b[31m \u009b2J \u202e"
	data, err := JUnit(v)
	var read junitSuites
	if err != nil || xml.Unmarshal(data, &read) != nil || strings.ContainsAny(string(data), "\x1b\x00\u009b\u202e\ufffd") {
		t.Fatalf("%v\n%q", err, data)
	}
	if got := read.Suites[1].Cases[0].Name; got != `red \x1b[31m \u009b2J \u202e` {
		t.Errorf("the test is called %q", got)
	}
}
