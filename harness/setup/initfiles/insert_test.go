package initfiles

import (
	"bytes"
	"strings"
	"testing"
)

func TestInsertionKeepsWhatIsThere(t *testing.T) {
	edit := jsonFile(func(d *document) { d.set("1", "a", "b") }).Edit
	for before, want := range map[string]string{
		"":                                   "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n",
		"// mine":                            "// mine\n{\n  \"a\": {\n    \"b\": 1\n  }\n}\n",
		`{"a": {"b": 2}}`:                    `{"a": {"b": 2}}`,
		"{\n\t\"a\": {}\n}":                  "{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}",
		"{\"a\": {\n  \"x\": 0 // why\n}}":   "{\"a\": {\n  \"x\": 0, // why\n  \"b\": 1\n}}",
		"{\"a\": {\n  \"x\": 0,\n}} // end":  "{\"a\": {\n  \"x\": 0,\n  \"b\": 1,\n}} // end",
		"\ufeff{\r\n \"a\": {\r\n }\r\n}":    "\ufeff{\r\n \"a\": {\r\n  \"b\": 1\r\n }\r\n}",
		"{\"a\": {\"b\": 0},\n \"a\": {}\n}": "{\"a\": {\"b\": 0},\n \"a\": {\n  \"b\": 1\n }\n}",
	} {
		if got, err := edit("f.json", []byte(before), nil); err != nil || string(got) != want {
			t.Errorf("%q became %q, %v; want %q", before, got, err, want)
		}
	}
	for before, want := range map[string]string{
		"{\n\"a\": []}": "f.json:2: a must be an object", "[]": "the file must be an object", "{\n\n,": "f.json:3", "\xff\xfe{\x00}\x00": "UTF-8",
	} {
		if _, err := edit("f.json", []byte(before), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", before, err, want)
		}
	}
}

func TestAHookIsAddedUnlessItRuns(t *testing.T) {
	edit := jsonFile(func(d *document) { d.addHook(`"new"`, "Stop") }).Edit
	for list, want := range map[string]bool{
		`{"command": "\"/my tools/gateloop\" hook"}`: false,
		`{"hooks": [{"command" : "gateloop hook"}]}`: false,
		`/* {"command":"gateloop hook"} */`:          true,
		`{"command": "gateloop verify"}`:             true,
	} {
		if got, err := edit("f.json", []byte(`{"hooks": {"Stop": [`+list+`]}}`), nil); err != nil || bytes.Contains(got, []byte(`"new"`)) != want {
			t.Errorf("%s became %s, %v", list, got, err)
		}
	}
}

// Whatever a file holds, an edit fails, or only inserts and has nothing to add a second time.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		"", "{}", `{"hooks":{"Stop":[{},],"stop":[]/**/},"mcp":{"servers":{}}}//`, "{\"mcpServers\": {\"x\": 1 // y\r\n}}",
		"# mine\nmodel = 'm'", "mcp_servers.x.command = 'x'\n", "mcp_servers = {}\n", "\ufeff[mcp_servers.\"gateloop\"]\r\n",
		"[mcp_servers.gateloop]\ncommand = 'g'\nenv_vars = ['A']", "mcp_servers.gateloop = {command = 'g'}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, before []byte) {
		for _, h := range Hosts {
			for _, file := range h.Files {
				after, err := file.Edit("f", before, nil)
				if err != nil {
					continue
				}
				if again, err := file.Edit("f", after, nil); err != nil || !bytes.Equal(again, after) {
					t.Fatalf("%s: %q became %q, and then %q, %v", file.names, before, after, again, err)
				}
				kept := 0
				for _, b := range after {
					if kept < len(before) && before[kept] == b {
						kept++
					}
				}
				if kept < len(before) || !bytes.Contains(after, []byte(serverName)) && !bytes.Contains(before, []byte(`\`)) {
					t.Fatalf("%s: %q became %q", file.names, before, after)
				}
			}
		}
	})
}
