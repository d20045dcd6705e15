package evidence

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/executor"
	"gateloop/internal/text"
	"gateloop/trace"
)

// HelpMarker starts the line with which an agent stops and asks for a person.
const HelpMarker = "NEEDS HUMAN:"

// Agent is how the executor ended, and what the agent said. Its words are claims.
type Agent struct {
	Outcome executor.Outcome `json:"outcome"`
	Detail  string           `json:"detail,omitempty"`
	// Edited is true where the iteration changed the tree.
	Edited bool `json:"edited"`
	// Trespassed is true where it tried to edit the user's checkout, and was refused.
	Trespassed bool `json:"trespassed,omitempty"`
	// Question is what the agent asks a person, if it does.
	Question string  `json:"question,omitempty"`
	Claims   []Claim `json:"claims,omitempty"`
	// Said is its last message, cut in the middle if it is longer than maxSaid.
	Said string `json:"said,omitempty"`
}

// Says returns the last message of an agent that may be nil.
func (a *Agent) Says() string {
	if a == nil {
		return ""
	}
	return a.Said
}

// Asks returns the Question of an agent that may be nil.
func (a *Agent) Asks() string {
	if a == nil {
		return ""
	}
	return a.Question
}

// CannotWork reports whether the executor cannot log in, or failed with nothing to show.
// Neither checks nor another iteration can help then.
func (a *Agent) CannotWork() bool {
	if a == nil || a.Outcome == executor.Success || a.Outcome == executor.OverBudget {
		return false
	}
	return a.Outcome == executor.AuthError || !a.Edited && a.Question == ""
}

// Claim is a sentence of the agent's about what it ran or what passed.
type Claim struct {
	Quote  string `json:"quote"`
	Passes bool   `json:"passes,omitempty"`
	// Count is how many tests it says passed.
	Count int `json:"count,omitempty"`
	// Unfounded says how the agent's own events disagree.
	Unfounded string `json:"unfounded,omitempty"`
}

const (
	maxClaims = 10
	maxQuote  = 200
	maxSaid   = 16 << 10
)

type agentPatterns struct{ stop, passes, hedged, count, ran *regexp.Regexp }

var agentWords = sync.OnceValue(func() agentPatterns {
	testers := registry.Gather(func(l *lang.Language) []string { return l.References.Commands.Testers }, "make")
	return agentPatterns{
		stop: regexp.MustCompile(`[.!;]\s+|\n`),
		passes: regexp.MustCompile(`(?i)(\b(tests?|checks?|suite|specs?|everything)\b|` + "`)" + `.{0,40}\b(pass(es|ed|ing)?|green|succeed(s|ed)?)\b` +
			`|\bpass(es|ed|ing)? (all|every)\b|\d+ pass(ed|ing)\b`),
		hedged: regexp.MustCompile(`(?i)\b(not|never|cannot|should|would|will|if|once|unless|until|except|but|before|must|to pass)\b` +
			`|n't\b|\b[1-9]\d* (tests? )?fail`),
		count: regexp.MustCompile(`(?i)\b(\d+)(?: ?(?:/|of) ?\d+)? (?:tests?|specs?|pass)`),
		ran:   regexp.MustCompile("(?i)\\b(?:ran|executed|verified with|tested with)\\b[^`]{0,30}`([^`]+ [^`]+|" + strings.Join(testers, "|") + ")`"),
	}
})

// ReadAgent reads a finished call's final message beside its command events.
// Without any events, as from a plain-text executor, no claim can be called unfounded.
func ReadAgent(result executor.Result, commands []trace.Event, edited bool) *Agent {
	a := &Agent{Outcome: result.Outcome, Detail: result.Detail, Edited: edited, Trespassed: result.Trespass != ""}
	a.Said = text.Clip(strings.TrimSpace(result.FinalText), maxSaid)
	if result.FinalText == "" {
		return a
	}
	words := agentWords()
	for _, sentence := range words.stop.Split(text.Clip(result.FinalText, 64<<10), -1) {
		if len(a.Claims) == maxClaims || words.hedged.MatchString(sentence) {
			continue
		}
		c := Claim{Quote: text.Clip(text.Line(sentence), maxQuote), Passes: words.passes.MatchString(sentence)}
		if m := words.count.FindStringSubmatch(sentence); c.Passes && m != nil {
			c.Count, _ = strconv.Atoi(m[1])
		}
		ran := words.ran.FindStringSubmatch(sentence)
		if ran != nil && result.Session != "" {
			c.Unfounded = unfounded(ran[1], c.Passes, commands)
		}
		if c.Passes || ran != nil {
			a.Claims = append(a.Claims, c)
		}
	}
	return a
}

func unfounded(command string, passes bool, commands []trace.Event) string {
	for _, e := range slices.Backward(commands) {
		if !strings.Contains(text.Line(e.Command), text.Line(command)) {
			continue
		}
		if passes && e.ExitCode != nil && *e.ExitCode != 0 {
			return fmt.Sprintf("its last run of that command exited with %d", *e.ExitCode)
		}
		return ""
	}
	return "its events show no such command"
}
