package executor

import (
	"slices"
	"strings"
	"testing"

	"gateloop/executor/credentials"
	"gateloop/executor/proc"
)

func TestAgentGetsOnlyWhatItsCLIUses(t *testing.T) {
	home := t.TempDir()
	withheld := credentials.Set{
		{Variable: "MODEL", Use: credentials.Model}, {Variable: "AWS", Use: credentials.AWS}, {Variable: "GOOGLE", Use: credentials.Google},
		{Variable: "FORGE", Use: credentials.Git}, {Variable: "OWN", Use: "claude-code"}, {Variable: "WORK_KEY"},
	}
	for _, c := range []struct {
		cli                 *preset
		variable, line, got string
	}{
		{&claudeCode, "CLAUDE_CODE_USE_BEDROCK=0", "", "MODEL OWN"},
		{&claudeCode, "CLAUDE_CODE_USE_BEDROCK=1", "", "AWS MODEL OWN"},
		{&codex, "CLAUDE_CODE_USE_BEDROCK=1", "", "MODEL"},
		{&gemini, "GOOGLE_GENAI_USE_VERTEXAI=true", "", "GOOGLE MODEL"},
		{&openCode, `OPENCODE_CONFIG_CONTENT={"model":"amazon-bedrock/m","apiKey":"{env:WORK_KEY}"}`, "", "AWS MODEL WORK_KEY"},
		{&codex, "A=b", "sh -c CODEX_API_KEY=$WORK_KEY codex $FORGE", "MODEL WORK_KEY"},
	} {
		e := &Executor{clis: []*preset{c.cli}, command: strings.Fields(c.line)}
		env := []string{"HOME=" + home, "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", c.variable}
		if names, _ := e.needs(&call{Request: Request{Env: env, Withheld: withheld}}).Names(); strings.Join(names, " ") != c.got {
			t.Errorf("%s with %s gets %q", c.cli.name, c.variable, names)
		}
	}
}

func TestOnlyACLIThatUsesTheKeychainMayWriteIt(t *testing.T) {
	const keychains = "/Users/u/Library/Keychains"
	for cli, want := range map[*preset]bool{&cursor: true, &openCode: false} {
		c := &call{Request: Request{Confine: &proc.Policy{}, Withheld: credentials.Set{{Path: keychains, Use: credentials.Keyring}}}}
		(&Executor{clis: []*preset{cli}}).giveNeeded(c)
		if slices.Contains(c.Confine.Write, keychains) != want {
			t.Errorf("%s may write %q", cli.name, c.Confine.Write)
		}
	}
}
