package gates

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates/cond"
)

// UserRule is a rule of the user's own: a condition over the change and the evidence.
type UserRule struct {
	ID   string `json:"id"`
	When string `json:"when"`
	// Level defaults to required, and Action to require-human-review.
	Level   Level  `json:"level,omitempty"`
	Action  Action `json:"action,omitempty"`
	Message string `json:"message"`
}

// Validate reports what would keep the rule from running.
func (r UserRule) Validate() error {
	if r.ID == "" || r.When == "" || r.Message == "" {
		return errors.New(`each needs an "id", a "when" and a "message"`)
	}
	if slices.Contains(RuleIDs(), r.ID) {
		return fmt.Errorf("%q is the id of a built-in rule", r.ID)
	}
	_, err := r.compile()
	return err
}

func (r UserRule) compile() (*cond.Condition, error) {
	return cond.Compile(r.When, slices.Sorted(maps.Keys(ruleScope(&Input{Evidence: &evidence.Evidence{}}))))
}

var ruleBroken = Rule{
	ID: "rules.unknown", Level: Required, Action: Review,
	Doc: "One of the config's own rules could not be evaluated on this change.",
	Fix: "Does the change keep that rule? Mend the rule's condition.",
}

var userGuard = Guard{Name: "boundary", Rules: []Rule{ruleBroken}, Run: func(in *Input) []Finding {
	if len(in.Policy.Rules) == 0 {
		return nil
	}
	scope := ruleScope(in)
	var found []Finding
	for _, r := range in.Policy.Rules {
		holds, why := false, ""
		if c, err := r.compile(); err != nil {
			why = err.Error()
		} else {
			holds, why = c.Eval(scope)
		}
		if why != "" {
			found = append(found, ruleBroken.At("", 0, sentence(fmt.Sprintf("Rule %s could not be evaluated: %s", r.ID, why)), r.When))
		} else if holds {
			rule := Rule{ID: r.ID, Level: cmp.Or(r.Level, Required), Action: cmp.Or(r.Action, Review), Fix: r.Message}
			found = append(found, rule.At("", 0, r.Message, r.When))
		}
	}
	return found
}}

// ruleScope returns the variables of a user's rule.
func ruleScope(in *Input) map[string]any {
	e := in.Evidence
	added, deleted, rules := []string{}, []string{}, []string{}
	var linesAdded, linesRemoved int
	for _, c := range e.Changes {
		switch c.Status {
		case checkpoint.Added:
			added = append(added, c.Path)
		case checkpoint.Deleted:
			deleted = append(deleted, c.Path)
		}
		for _, l := range c.Added {
			linesAdded += l.Count
		}
		for _, l := range c.Removed {
			linesRemoved += l.Count
		}
	}
	for _, f := range in.found {
		rules = append(rules, f.Rule)
	}
	return map[string]any{
		"task": e.Task.Text, "type": string(e.Task.Type),
		"changed_files": e.Paths(), "added_files": added, "deleted_files": deleted,
		"lines_added": linesAdded, "lines_removed": linesRemoved,
		"checks": checksOf(e), "proven": len(e.Proving()) > 0, "findings": rules,
	}
}
