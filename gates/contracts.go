package gates

import "fmt"

var contractBroken = Rule{
	ID: "contract.import", Level: Required, Action: Repair,
	Doc: "A new import breaks one of the config's `contracts`.",
	Fix: "Do without the import: move the code to a layer that may use it, or pass in what it needs.",
}

var contractsGuard = Guard{Name: "boundary", Rules: []Rule{contractBroken}, Run: func(in *Input) (found []Finding) {
	for _, b := range in.Evidence.Breaches {
		f := contractBroken.At(b.File, b.Line, fmt.Sprintf("%s imports %s, but %s may not depend on %s.", b.File, b.Import, b.From, b.To))
		if b.Reason != "" {
			f.Evidence = []string{b.Reason}
		}
		found = append(found, f)
	}
	return found
}}
