package gates

import (
	"crypto/sha256"
	"fmt"
)

// revision counts the changes to what a guard finds, or says, in the same evidence. Raise it with each.
const revision = 6

// Identity names today's rules. A record made under another is audited from its findings.
func Identity() string {
	sum := sha256.New()
	for _, g := range Guards() {
		fmt.Fprint(sum, g.Name, g.Rules)
	}
	return fmt.Sprintf("%d-%.8x", revision, sum.Sum(nil))
}

// Guards returns every guard, in the order they run.
// The last two look at what the others found.
func Guards() []Guard {
	return []Guard{
		agentGuard,
		workflowGuard,
		changeGuard,
		pathsGuard,
		checksGuard,
		seenGuard,
		regressionGuard,
		lintGuard,
		tamperGuard,
		examGuard,
		proofGuard,
		strengthGuard,
		hallucinationGuard,
		impactGuard,
		cheatsGuard,
		hygieneGuard,
		contractsGuard,
		claimsGuard,
		userGuard,
		contextGuard,
		loopGuard,
	}
}

// RuleIDs lists the ids of the built-in rules.
func RuleIDs() []string {
	var ids []string
	for _, g := range Guards() {
		for _, r := range g.Rules {
			ids = append(ids, r.ID)
		}
	}
	return ids
}
