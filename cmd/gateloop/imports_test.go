package main

import (
	"os/exec"
	"strings"
	"testing"
)

// TestImportsPointDown holds the direction of imports.
func TestImportsPointDown(t *testing.T) {
	layers := map[string]int{"cmd": 8, "harness": 7, "workflows": 6, "agents": 5, "gates": 5, "evidence": 4, "checkpoint": 3, "executor": 2, "trace": 1,
		"internal": 0}
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", "gateloop/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	top := func(pkg string) string { return strings.Split(pkg, "/")[1] }
	for line := range strings.Lines(string(out)) {
		pkgs := strings.Fields(line)
		from, known := layers[top(pkgs[0])]
		if !known {
			t.Errorf("%s is in none of the layers", pkgs[0])
		}
		for _, imported := range pkgs[1:] {
			if strings.HasPrefix(imported, "gateloop/") && top(imported) != top(pkgs[0]) && layers[top(imported)] >= from {
				t.Errorf("%s imports %s", pkgs[0], imported)
			}
		}
	}
}
