package impact

import (
	"slices"
	"strings"
	"unicode"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// A Level says how much care a review of the change needs.
type Level string

// The levels.
const (
	Low    Level = "low"
	Medium Level = "medium"
	High   Level = "high"
)

// The sizes at which a change's reach, or its own size, raises the risk.
const (
	someDependents, manyDependents = 8, 25
	manyLines                      = 400
)

// assess returns the highest level that any reason calls for, and the reasons, gravest first.
func assess(d *delta.Delta, f *Facts, w *walker) (Level, []string) {
	reasons := map[Level][]string{}
	note := func(level Level, subject string, names []string) {
		if len(names) > 0 {
			reasons[level] = append(reasons[level], subject+": "+strings.Join(names, ", ")+".")
		}
	}
	used := map[string]bool{}
	for _, dependent := range slices.Concat(f.Direct, w.tests) {
		for _, name := range dependent.Uses {
			used[name] = true
		}
	}
	var leftBehind, broken, sensitive, untested, delivery, dependencies []string
	for _, s := range f.Symbols {
		if breaksAPI := s.Public && s.breaks(); breaksAPI && (s.Change == Removed || used[s.Name]) {
			leftBehind = append(leftBehind, s.Name)
		} else if breaksAPI {
			broken = append(broken, s.Name)
		}
	}
	lines := 0
	for _, file := range d.Files {
		if isDelivery(file.Path) {
			delivery = append(delivery, file.Path)
		}
		if !paths.IsSource(file.Path) || paths.IsVendored(file.Path) {
			continue
		}
		for _, span := range slices.Concat(file.Added, file.Removed) {
			lines += span.Count
		}
		if isSensitive(file.Path) {
			sensitive = append(sensitive, file.Path)
		}
		needsTest := file.Status != checkpoint.Deleted && len(file.After.Defs) > 0 && !isMigration(file.Path)
		if needsTest && !w.partial && !w.tested(file.Path, map[string]bool{}) {
			untested = append(untested, file.Path)
		}
	}
	for _, dependency := range f.Dependencies {
		dependencies = append(dependencies, dependency.Name)
	}
	note(High, "Public API is removed, or changes under files that were not updated", leftBehind)
	note(High, "A database schema changes", f.Migrations)
	if count := len(f.Direct) + len(f.Indirect); len(f.Direct) >= manyDependents {
		reasons[High] = append(reasons[High], text.Count(len(f.Direct), "file")+" depend on the change directly.")
	} else if count >= someDependents {
		reasons[Medium] = append(reasons[Medium], text.Count(count, "file")+" depend on the change.")
	}
	note(Medium, "Public signatures change", broken)
	note(Medium, "The paths suggest security or money", sensitive)
	note(Medium, "Dependencies change", dependencies)
	note(Medium, "Building or deployment changes", delivery)
	note(Medium, "No test was found for", untested)
	if lines >= manyLines {
		reasons[Medium] = append(reasons[Medium], text.Count(lines, "line")+" of source change.")
	}
	for _, level := range []Level{High, Medium} {
		if len(reasons[level]) > 0 {
			return level, slices.Concat(reasons[High], reasons[Medium])
		}
	}
	if len(d.Files) == 0 {
		return Low, []string{"Nothing changed."}
	}
	return Low, []string{"Few files depend on the change, and it leaves public signatures, schemas and dependencies as they were."}
}

func isSensitive(file string) bool {
	const topics lang.WordSet = `auth oauth authentication authorization login password passwords credentials permission permissions
		security crypto payment payments billing`
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return !unicode.IsLetter(r) }), topics.Has)
}

func isDelivery(file string) bool {
	return !paths.IsTestData(file) && text.ContainsOneOf("/"+file,
		"/.github/workflows/", "/.gitlab-ci.", "/.circleci/", "/Jenkinsfile", "/Dockerfile", "/docker-compose.", "/helm/", "/k8s/", "/terraform/")
}
