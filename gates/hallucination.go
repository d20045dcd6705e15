package gates

import (
	"fmt"

	"gateloop/evidence/refs"
	"gateloop/internal/text"
)

var (
	inventedImport = Rule{
		ID: "hallucination.import", Level: Required, Action: Repair,
		Doc: "The change imports a file or module that does not exist.",
		Fix: "Import a module that exists, or add this one.",
	}
	inventedSymbol = Rule{
		ID: "hallucination.symbol", Level: Required, Action: Repair,
		Doc: "The change uses a name that the project's module does not define.",
		Fix: "Use a name that exists, or define this one.",
	}
	inventedPackage = Rule{
		ID: "hallucination.package", Level: Required, Action: Repair,
		Doc: "The change imports a package that is not standard, declared, local, imported by the base or installed.",
		Fix: "Use what the project already has. If this package is real and needed, declare it in the manifest.",
	}
	inventedCommand = Rule{
		ID: "hallucination.command", Level: Required, Action: Repair,
		Doc: "The change runs or documents a script or a make target that does not exist.",
		Fix: "Name one that exists, or add this one.",
	}
	leftBehind = Rule{
		ID: "hallucination.left-behind", Level: Required, Action: Repair,
		Doc: "The change removes or renames something that is still in use.",
		Fix: "Update this use too, or keep the old name.",
	}
	undefinedKey = Rule{
		ID: "hallucination.key", Level: Risk, Action: Repair, Once: true,
		Doc: "The change reads an environment variable or a config key that nothing in the repository sets or mentions.",
		Fix: "Use the name that the project defines, or document this one.",
	}
	doubtfulReference = Rule{
		ID: "hallucination.doubtful", Level: Risk, Action: Repair, Once: true,
		Doc: "A reference leads nowhere that can be seen, but the language or the build could still supply it.",
		Fix: "Check that it exists.",
	}
)

var hallucinationGuard = Guard{
	Name:  "hallucination",
	Rules: []Rule{inventedImport, inventedSymbol, inventedPackage, inventedCommand, leftBehind, undefinedKey, doubtfulReference},
	Run: func(in *Input) []Finding {
		facts := in.Evidence.Refs
		var found []Finding
		for _, p := range facts.Problems {
			found = append(found, referenceRule(p).At(p.File, p.Line, referenceMessage(p)))
		}
		if facts.More > 0 {
			found = append(found, doubtfulReference.At("", 0, fmt.Sprintf("Also: %s to nothing.", text.Count(facts.More, "more reference")), facts.Rest...))
		}
		if facts.Unread > 0 {
			found = append(found, doubtfulReference.At("", 0, "Not read: "+text.Count(facts.Unread, "more file")+" that may use something the change removed."))
		}
		return found
	},
}

func referenceRule(p refs.Problem) Rule {
	switch {
	case p.Kind == refs.Env || p.Kind == refs.Config:
		return undefinedKey
	case p.Doubt != "":
		return doubtfulReference
	case p.Removed:
		return leftBehind
	case p.Kind == refs.Module:
		return inventedImport
	case p.Kind == refs.Symbol:
		return inventedSymbol
	case p.Kind == refs.Package:
		return inventedPackage
	}
	return inventedCommand
}

func referenceMessage(p refs.Problem) string {
	state := "does not exist"
	switch {
	case p.Removed && p.In != "":
		state = "is still used, but the change removed it from"
	case p.Removed:
		state = "is still used, but the change removed it"
	case p.Kind == refs.Package:
		state = "is neither installed nor declared"
	case p.Kind == refs.Program:
		state = "is not installed"
	case p.Kind == refs.Env || p.Kind == refs.Config:
		state = "is defined nowhere in the repository"
	}
	if p.In != "" && !p.Removed {
		state += " in"
	}
	if p.In != "" {
		state += " " + p.In
	}
	message := fmt.Sprintf("The %s %q %s", p.Kind, p.Name, state)
	if p.Doubt != "" {
		message += ", though " + p.Doubt
	}
	if p.Nearest != "" {
		return fmt.Sprintf("%s. Did you mean %q?", message, p.Nearest)
	}
	return message + "."
}
