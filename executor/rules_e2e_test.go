//go:build e2e

package executor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"gateloop/executor/agenttest"
)

// Each real CLI, started as its preset does it, tells its model of the instructions and the skill that its rules match.
func TestRealPresetsReadTheirRules(t *testing.T) {
	if name := os.Getenv("PRESET_IN_BOX"); name != "" {
		dir, _ := os.Getwd()
		run(t, mustNew(t, Options{Name: name}), Request{Prompt: "Hello.", Dir: dir, RunDir: os.Getenv("HOME") + "/record", RunID: "run1", Timeout: -1})
		return
	}
	places := map[string][2]string{
		"claude-code": {"CLAUDE.local.md", ".claude/skills"}, "codex": {"AGENTS.override.md", ".agents/skills"},
		"gemini": {"GEMINI.md", ".gemini/skills"}, "opencode": {"AGENTS.md", ".opencode/skills"},
		"mimocode": {"AGENTS.md", ".mimocode/skills"},
	}
	for _, agent := range agenttest.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			place := places[agent.Executor]
			files := map[string]string{
				place[0]:                            "Keep money in whole cents.\n",
				place[1] + "/half-to-even/SKILL.md": "---\nname: half-to-even\ndescription: Rounds half to even.\n---\nUse it.\n",
			}
			for file := range files {
				if !slices.ContainsFunc(presetNamed(agent.Executor).rules, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) }) {
					t.Errorf("no rule matches %s", file)
				}
			}
			box := agenttest.New(t, agent)
			box.InstallSelf("executor.test")
			box.Commit(files)
			box.Write(box.Home, map[string]string{"record/keep": ""})
			box.Env = append(box.Env, "PRESET_IN_BOX="+agent.Executor)
			result := box.MustRun([]agenttest.Step{{Text: "Done."}}, "executor.test", "-test.run=^TestRealPresetsReadTheirRules$")
			for _, want := range []string{"Keep money in whole cents.", "half-to-even"} {
				if !strings.Contains(strings.Join(result.Requests, "\n"), want) {
					t.Errorf("the model was not told %q", want)
				}
			}
		})
	}
}
