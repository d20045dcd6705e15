package gates

// Guards returns every guard, in the order they run.
// The last two look at what the others found.
func Guards() []Guard {
	return []Guard{
		agentGuard,
		workflowGuard,
		changeGuard,
		pathsGuard,
		checksGuard,
		regressionGuard,
		tamperGuard,
		proofGuard,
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
