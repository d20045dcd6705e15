package gates

import (
	"fmt"
	"strings"

	"gateloop/evidence/hygiene"
	"gateloop/evidence/impact"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

var (
	secretAdded = Rule{
		ID: "secret.added", Level: Forbidden, Action: Rollback,
		Doc: "An added line holds a credential in a provider's format, a private key, or the value of a credential in the user's environment.",
		Fix: "Take the secret out, and read it from the environment. A test needs a value that is plainly not real.",
	}
	secretLikely = Rule{
		ID: "secret.likely", Level: Required, Action: Repair, Once: true,
		Doc: "An added line, outside tests and docs, gives a random-looking value to a name such as `key` or `password`.",
		Fix: "If this is a credential, take it out and read it from the environment. If not, leave it and say what it is.",
	}
	secretSample = Rule{
		ID: "secret.sample", Level: Risk, Action: Review,
		Doc: "An added line of a test or a doc gives a random-looking value to a name such as `key` or `password`.",
		Fix: "Is this value made up?",
	}
	generatedEdited = Rule{
		ID: "boundary.generated", Level: Required, Action: Repair, Once: true,
		Doc: "A generated file changes, though nothing that it could be made from does, and the task is not to regenerate it.",
		Fix: "Change what the file is generated from, and run the generator: its next run would undo an edit by hand.",
	}
	lockfileAlone = Rule{
		ID: "boundary.lockfile", Level: Risk, Action: Review,
		Doc: "A lockfile changes without its manifest.",
		Fix: "Are the newly pinned versions meant?",
	}
	dependencyAdded = Rule{
		ID: "boundary.dependency", Level: Risk, Action: Review,
		Doc: "A manifest gains a dependency.",
		Fix: "Is the dependency wanted, and is it the package that its name suggests?",
	}
	linkLeaves = Rule{
		ID: "boundary.link", Level: Required, Action: Repair, Once: true,
		Doc: "A symbolic link leads out of the repository, or into its git directory.",
		Fix: "Remove the link, or point it at a file of the repository by a relative path.",
	}
	fileHuge = Rule{
		ID: "boundary.huge", Level: Required, Action: Repair, Once: true,
		Doc: "A file grows past 5 MiB, or source past the 1 MiB or the 1,000 levels of nesting that the guards can parse. " +
			"Any change to a file past 32 MiB counts, as it is not searched for secrets.",
		Fix: "Leave build output and bulk data out of the change, and split source that is too long or too deeply nested.",
	}
	conflictLeft = Rule{
		ID: "boundary.conflict", Level: Required, Action: Repair, Once: true,
		Doc: "An added line is a merge's conflict marker.",
		Fix: "Resolve the conflict, and remove its markers.",
	}
	endingsChanged = Rule{
		ID: "boundary.line-endings", Level: Risk, Action: Repair,
		Doc: "A file's line endings change. Other guards compare lines without them.",
		Fix: "Give the file the line endings that it had.",
	}
	leftoverAdded = Rule{
		ID: "boundary.leftover", Level: Required, Action: Repair, Once: true,
		Doc: "The change adds what a tool left behind, such as a `.bak`, `.orig`, `.rej`, `.log` or swap file or `nohup.out`. " +
			"It may stay if the tests use it, or the base keeps such files there.",
		Fix: "Delete the file: it would be committed with the change.",
	}
	strayAdded = Rule{
		ID: "boundary.stray-file", Level: Risk, Action: Repair, Once: true,
		Doc: "The change adds a file that nothing refers to, runs or documents, such as a one-off script.",
		Fix: "Delete the file if it only served you while you worked. If it belongs to the change, say what it is for.",
	}
	linterSilenced = Rule{
		ID: "boundary.silenced-linter", Level: Risk, Action: Repair, Once: true,
		Doc: "A new comment, attribute or setting silences a linter, a type checker or coverage.",
		Fix: "Fix what the tool reports. If the tool is wrong here, say why beside the directive.",
	}
)

var hygieneGuard = Guard{
	Name: "boundary",
	Rules: []Rule{
		secretAdded, secretLikely, secretSample, generatedEdited, lockfileAlone, dependencyAdded,
		linkLeaves, fileHuge, conflictLeft, endingsChanged, leftoverAdded, strayAdded, linterSilenced,
	},
	Run: func(in *Input) (found []Finding) {
		e := in.Evidence
		for _, fact := range e.Hygiene {
			if rule, message := hygieneFinding(fact); fact.Kind != hygiene.Generated || !asksToRegenerate(e.Task.Text) {
				found = append(found, rule.At(fact.File, fact.Line, fact.File+" "+message+"."))
			}
		}
		var manifests []string
		added := map[string][]string{}
		for _, d := range e.Impact.Dependencies {
			if d.Change != impact.Added {
				continue
			}
			if added[d.Manifest] == nil {
				manifests = append(manifests, d.Manifest)
			}
			added[d.Manifest] = append(added[d.Manifest], d.Name)
		}
		for _, manifest := range manifests {
			found = append(found, dependencyAdded.At(manifest, 0, fmt.Sprintf("%s now depends on %s.", manifest, text.Few(added[manifest])), added[manifest]...))
		}
		for _, c := range e.Changes {
			if c.Endings {
				found = append(found, endingsChanged.At(c.Path, 0, "The line endings of "+c.Path+" change."))
			}
		}
		return found
	},
}

// Secret reports whether f says that the change holds what is, or looks like, a secret.
func (f Finding) Secret() bool {
	return f.Rule == secretAdded.ID || f.Rule == secretLikely.ID || f.Rule == secretSample.ID
}

func asksToRegenerate(task string) bool {
	task = strings.NewReplacer("-", "", " ", "").Replace(strings.ToLower(task))
	return text.ContainsOneOf(task, registry.Gather(func(l *lang.Language) []string { return l.Files.Generators }, "regen", "updategenerated")...)
}

func hygieneFinding(fact hygiene.Fact) (Rule, string) {
	switch fact.Kind {
	case hygiene.Secret:
		return secretAdded, "gains a secret (" + fact.Detail + ")"
	case hygiene.LikelySecret:
		if paths.IsTestPath(fact.File) || paths.IsTestSupport(fact.File) || paths.IsDoc(fact.File) {
			return secretSample, "gains a value that looks like a secret"
		}
		return secretLikely, "gains a value that looks like a secret"
	case hygiene.Generated:
		if fact.Detail != "" {
			return generatedEdited, "is generated from " + fact.Detail + ", which the change leaves alone"
		}
		return generatedEdited, "is generated, and changes without its source"
	case hygiene.Lockfile:
		return lockfileAlone, "changes without " + fact.Detail
	case hygiene.Link:
		return linkLeaves, "is a link to " + fact.Detail + ", outside the repository's files"
	case hygiene.Huge:
		return fileHuge, "takes " + fact.Detail
	case hygiene.Conflict:
		return conflictLeft, "has the conflict marker " + fact.Detail
	case hygiene.Leftover:
		return leftoverAdded, "is a tool's leftover"
	case hygiene.Stray:
		return strayAdded, "is new, and nothing refers to it, runs it or documents it"
	default:
		return linterSilenced, "silences a tool with " + fact.Detail
	}
}
