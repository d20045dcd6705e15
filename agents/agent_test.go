package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for fields, want := range map[string]Agent{
		"description: Reviews: twice, with care":             {Description: "Reviews: twice, with care"},
		"description: >\n  Two lines,\n  role: none":         {Description: "Two lines, role: none"},
		"description: 'quoted: yes' # why":                   {Description: "quoted: yes"},
		"role: Auditor":                                      {Role: "Auditor", CanComplete: true},
		"role: auditor\ncan_complete: no":                    {Role: "auditor"},
		"role: author\n  Can-Complete:YES":                   {Role: "author", CanComplete: true},
		"executor: codex\nmodel: 4.10\ntimeout: 10m":         {Executor: "codex", Model: "4.10", Timeout: new(600)},
		"timeout: 0\nmodel:":                                 {Timeout: new(0)},
		"permission:\n  edit: deny\n  model: x\nother: [1, ": {},
		"edit: none":                          {Edit: []string{}},
		"edit: []":                            {Edit: []string{}},
		"edit: all":                           {},
		"edit: **/*.{md,txt}, docs/ # prose":  {Edit: []string{"**/*.{md,txt}", "docs/"}},
		"edit: [*.md, 'a b']":                 {Edit: []string{"*.md", "a b"}},
		"edit:\n- tests/**\n- \"{a,b}\"":      {Edit: []string{"tests/**", "{a,b}"}},
		"edit:\n  - *.md\n  # more\n  - docs": {Edit: []string{"*.md", "docs"}},
	} {
		want.Name, want.Prompt, want.File = "a", "Do it.\n---\nWell.", "a.md"
		source := "---\nname: a\n" + fields + "\n---\n\nDo it.\n---\nWell.\n"
		for _, saved := range []string{source, "\ufeff\n" + strings.ReplaceAll(source, "\n", "\r\n")} {
			got, problems := Parse("a.md", []byte(saved))
			if got == nil {
				t.Fatalf("%q: %v", saved, problems)
			}
			if got.Lines = nil; !reflect.DeepEqual(*got, want) || problems.Errors != nil {
				t.Errorf("%q:\n got %+v, %v\nwant %+v", saved, got, problems, want)
			}
		}
	}
}

func TestParseReportsEveryProblemWithItsLine(t *testing.T) {
	_, problems := Parse("a.md", []byte("---\nname: a\ncan_complete: maybe\ntimeout: soon\nedit: ../x\nname: b\nedits: none\n---\n"))
	got := fmt.Sprint(problems)
	for _, want := range []string{"a.md:3: can_complete must be", "a.md:4: timeout must be", "a.md:5: edit takes globs", "a.md:6: name is given twice", `a.md:7: the field "edits"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"team/deep/mine.md": "---\nname: Amala\n---\nMine.",
		"one.md":            "---\nname: twin\n---\n",
		"two.md":            "---\nname: twin\n---\n",
		"README.md":         "# Our agents",
		"vera.md":           "---\nname: vera\n",
		".old/mine.md":      "---\nname: amala\n---\n",
	} {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	l := Load(dir, filepath.Join(dir, "absent"))
	if amala, faults := l.Get("amala"); amala.Prompt != "Mine." || faults != nil {
		t.Errorf("amala = %+v, %v; want the user's", amala, faults)
	}
	if _, faults := l.Get("vera"); !strings.Contains(fmt.Sprint(faults), "not closed") {
		t.Errorf("a broken vera.md gave way to the shipped one: %v", faults)
	}
	if p := l.Problems; len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "one.md") || len(p.Warnings) != 2 {
		t.Errorf("problems = %v", p)
	}
}

func TestShippedAuditorsCompleteAndEditNothing(t *testing.T) {
	l := Load()
	if l.Problems.Errors != nil || l.Problems.Warnings != nil || len(l.Names()) != 6 {
		t.Fatal(l.Names(), l.Problems)
	}
	for _, name := range l.Names() {
		a, faults := l.Get(name)
		if faults != nil || a.CanComplete != (a.Role == "auditor") || a.MayEdit("/repo", "a.go") != (a.Role == "author" || a.Role == "examiner") {
			t.Errorf("%s: %+v, %v", name, a, faults)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("name: a\nedit: [*.md, b]\ndescription: >\n  x: y\ntimeout: 1m")
	f.Fuzz(func(t *testing.T, fields string) {
		if a, problems := Parse("a.md", []byte("---\n"+fields+"\n---\nx")); a == nil && len(problems.Warnings) == 0 || a != nil && a.Name == "" {
			t.Errorf("got %+v, %v", a, problems)
		}
	})
}
