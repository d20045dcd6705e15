package executor

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/executor/credentials"
	"gateloop/executor/proc"
	"gateloop/internal/fspath"
)

// Logins returns the files in which the agent CLIs may keep a login. A file's name may be a glob. env is as [Options.Env].
func Logins(env ...string) (logins []credentials.Credential) {
	for _, p := range presets {
		account := p.account(&call{Request: Request{Env: env}})
		for _, path := range slices.Concat(account.logins, account.settings) {
			logins = append(logins, credentials.Credential{Path: path, Use: credentials.Use(p.name)})
		}
	}
	return logins
}

// account says where a CLI keeps its login, and what chooses its model provider.
type account struct {
	// logins and settings are files that only this CLI may read. Settings may name variables, and a cloud.
	logins, settings []string
	// project has the settings that a repository may hold.
	project []string
	// switches starts the names of the variables that choose a provider.
	switches string
	// keyring says that its login may be in the system's keyring.
	keyring bool
}

// inFolder returns the paths of these files in dir.
func inFolder(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// switchedOn follows a variable's name, in the environment or in JSON.
const switchedOn = `["']?\s*[=:]\s*["']?(1|true)`

// cloudSigns match the settings, variables and names of models with which a CLI uses a cloud's own login.
var cloudSigns = map[credentials.Use]string{
	credentials.AWS:    `USE_BEDROCK` + switchedOn + `|amazon-bedrock|\bbedrock/`,
	credentials.Google: `USE_VERTEX(AI)?` + switchedOn + `|google-vertex|"vertex-ai"|\bvertex_ai/|compute-default-credentials`,
	credentials.Azure:  `USE_FOUNDRY` + switchedOn + `|"azure"|\bazure/`,
}

// needs returns the withheld credentials that the agent must have to reach its model.
func (e *Executor) needs(c *call) credentials.Set {
	if len(c.Withheld) == 0 {
		return nil
	}
	uses := []credentials.Use{credentials.Model, credentials.Proxy}
	var settings string
	for _, p := range e.clis {
		a := p.account(c)
		if uses = append(uses, credentials.Use(p.name)); a.keyring {
			uses = append(uses, credentials.Keyring)
		}
		// The project's settings are the user's, and not those that the agent can edit.
		for _, path := range slices.Concat(a.settings, inFolder(c.Repo, a.project...)) {
			settings += credentials.ReadSettings(path) + "\n"
		}
		for _, entry := range slices.Concat(os.Environ(), c.Request.Env) {
			if a.switches != "" && strings.HasPrefix(entry, a.switches) {
				settings += entry + "\n"
			}
		}
	}
	choices := strings.Join([]string{settings, c.Model, strings.Join(e.command, " ")}, "\n")
	if len(e.clis) > 0 {
		wrapper := e.commandText()
		choices += wrapper + "\n" + c.OpenCode.Model
		// A wrapper may hand its CLI a key that the user keeps under another name.
		settings += strings.Join(regexp.MustCompile(`(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|CURSOR)_\w+=\S+`).FindAllString(wrapper, -1), "\n")
	}
	for use, sign := range cloudSigns {
		if regexp.MustCompile("(?i)" + sign).MatchString(choices) {
			uses = append(uses, use)
		}
	}
	named := c.Withheld.NamedIn(settings)
	return c.Withheld.Where(func(w credentials.Credential) bool { return slices.Contains(uses, w.Use) || slices.Contains(named, w) })
}

// commandText returns the user's own command, with the scripts that it starts.
func (e *Executor) commandText() string {
	text := strings.Join(e.command, " ")
	for _, arg := range e.command[:min(len(e.command), 2)] {
		if program, err := e.options.findProgram(arg); err == nil {
			text += scriptText(program, "#!")
		} else {
			text += scriptText(fspath.From(e.options.StartDir, arg), "")
		}
	}
	return text
}

// giveNeeded lets the agent have what it needs of the call's withheld credentials.
func (e *Executor) giveNeeded(c *call) {
	needed := e.needs(c)
	c.Request.Env, c.Confine = needed.Give(c.Request.Env, c.Confine)
	c.Withheld = c.Withheld.Where(func(w credentials.Credential) bool { return !slices.Contains(needed, w) })
	for _, w := range needed {
		// A cloud's client saves the tokens that it renews.
		// So does a CLI on macOS, where the program itself writes the keychain's file. Refused, it would lose its login.
		_, isCloud := cloudSigns[w.Use]
		if isCloud && w.Path != "" && !isRegular(w.Path) || strings.HasSuffix(w.Path, "/Library/Keychains") {
			c.Confine = c.Confine.With(w.Path)
		}
	}
}

// noteRefused keeps the withheld files that the output of one of the agent's tools complains of.
func (c *call) noteRefused(output string, policy *proc.Policy) {
	c.refused = append(c.refused, c.Withheld.DeniedIn(output, policy).Where(func(w credentials.Credential) bool { return !slices.Contains(c.refused, w) })...)
}

// missed returns the withheld credentials that a call was refused, or may have failed for want of.
func (e *Executor) missed(c *call, policy *proc.Policy, result Result, output string) credentials.Set {
	missed := slices.Concat(c.refused, c.Withheld.DeniedIn(output, policy))
	if result.Outcome != Failed && result.Outcome != AuthError {
		return missed
	}
	missed = append(missed, c.Withheld.NamedIn(strings.Join([]string{output, result.Detail, e.commandText()}, "\n"))...)
	if len(missed) == 0 && result.Outcome == AuthError { // any of them may be a provider's key
		return c.Withheld.Where(func(w credentials.Credential) bool { return w.Variable != "" && w.Path == "" })
	}
	return missed
}
