//go:build e2e

package main

import (
	"slices"
	"strings"
	"testing"

	"gateloop/executor/agenttest"
	"gateloop/harness/record"
)

// Wherever MiMoCode works, it starts, may delete a file, goes on after a refusal, and leaves the user's git folder as it was.
func TestMiMoCodeDeletesAndLeavesTheRepositoryAlone(t *testing.T) {
	for name, c := range map[string]struct{ config, start string }{
		"in a subfolder": {`{}`, "cd sub && gateloop orchestrate"},
		"unconfined":     {`{"confine": false}`, "cd sub && gateloop orchestrate"},
		"in place":       {`{}`, "cd sub && gateloop orchestrate --checkpoint none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, agenttest.MiMoCode)
			box.InstallSelf("gateloop")
			box.Commit(map[string]string{
				"gateloop.json": c.config, "sub/old.txt": "old\n", "sub/a.env": "A=b\n",
				".mimocode/skills/round/SKILL.md": "---\nname: round\ndescription: Keeps money in whole cents.\n---\nUse it.\n",
			})
			const marks = `cat .git/info/exclude "$HOME/.gitconfig"; find "$HOME" .git -name mimocode-project-id`
			before := box.MustRun(nil, "sh", "-c", marks).Stdout
			result := box.MustRun([]agenttest.Step{
				{Read: "a.env"}, // it would ask first
				{Shell: "rm " + box.Home + "/.gitconfig"},
				{Shell: "rm old.txt && git status --short"},
				{Text: "Removed it."},
			}, "sh", "-c", c.start+" 'remove the old file' --id r --check true")

			if len(result.Requests) != 4 || !strings.Contains(result.Requests[3], " D old.txt") {
				t.Fatalf("%d requests; want 4, with git's word on the deletion in the last", len(result.Requests))
			}
			if !strings.Contains(result.Requests[1], "rejected permission") {
				t.Error("the model was not told of the refusal")
			}
			if name != "in place" && !strings.Contains(result.Requests[0], "whole cents") { // in place, it is told of no repository
				t.Error("the model was not told of the skill at the repository's root")
			}
			var summary record.Summary
			if readRecord(t, box.Repo, "orchestrator/r/orchestrator.json", &summary); !slices.Equal(summary.ChangedFiles, []string{"sub/old.txt"}) {
				t.Errorf("the changed files are %q", summary.ChangedFiles)
			}
			if after := box.MustRun(nil, "sh", "-c", marks).Stdout; after != before {
				t.Errorf("it left its marks, or deleted a file outside the project:\n%s", after)
			}
		})
	}
}
