package initfiles

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness/config"
)

// DetectAll finds the checks of the root and of every sub-project.
func DetectAll(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) ([]checks.Check, error) {
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	return checks.Detect(repo.FS(ctx, tree), "", checkpoint.Paths(files)), nil
}

// asConfig splits detected checks into the root's, which always run, and those of sub-projects.
func asConfig(found []checks.Check) (always, byPath []config.Check) {
	for _, c := range found {
		if check := (config.Check{Command: proc.Join(c.Argv)}); c.Dir == "" || c.Dir == "." {
			always = append(always, check)
		} else {
			check.Dir, check.Paths = c.Dir, []string{"/" + c.Dir + "/**"}
			byPath = append(byPath, check)
		}
	}
	return always, byPath
}

// Render returns the text of a first config, with the checks that were found.
func Render(agent string, exam bool, found []checks.Check) []byte {
	var b bytes.Buffer
	b.WriteString("// Gateloop's config: JSON with comments. Every key is optional; `gateloop schema config` lists them all.\n{\n")
	if agent == "" {
		fmt.Fprintf(&b, "  // The agent CLI: %s.\n  // \"executor\": \"opencode\",\n\n", strings.Join(executor.Names(), ", "))
	} else {
		fmt.Fprintf(&b, "  \"executor\": %q,\n\n", agent)
	}
	b.WriteString("  // A second agent can write tests from the task alone, which the author never sees. That catches work that misreads the task.\n")
	b.WriteString("  // It costs one more call of the agent for each task.\n")
	if exam {
		b.WriteString("  \"exam\": true,\n\n")
	} else {
		b.WriteString("  // \"exam\": true,\n\n")
	}
	always, byPath := asConfig(found)
	section := func(comment, key string, list []config.Check) {
		fmt.Fprintf(&b, "  // %s\n  %q: [", comment, key)
		for i, c := range list {
			entry, _ := json.Marshal(c) // strings only
			if c.Dir == "" {
				entry, _ = json.Marshal(c.Command)
			}
			fmt.Fprintf(&b, "%s\n    %s", strings.Repeat(",", min(i, 1)), entry)
		}
		fmt.Fprintf(&b, "%s],\n\n", strings.Repeat("\n  ", min(len(list), 1)))
	}
	section("Commands that must pass, run with no shell. With none here, Gateloop finds them.", "checks", always)
	if len(byPath) > 0 {
		section("Checks that also run when a change touches their paths.", "path_checks", byPath)
	}
	b.WriteString("  // Tests that fail today and may go on failing.\n  \"known_failures\": [],\n\n")
	b.WriteString("  // Globs that no agent may edit, beside CI files and this one.\n  \"protected\": []\n}\n")
	return b.Bytes()
}
