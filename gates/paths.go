package gates

import (
	"slices"
	"strings"

	"gateloop/evidence/paths"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Protected lists the paths that no change may touch unless the user allows it:
// what runs in CI with the repository's secrets, what judges the change, and what git or an agent CLI runs by itself.
var Protected = []string{
	"/gateloop.json", "/openloop.json", "/.worktreeinclude",
	".github/workflows/**", ".github/actions/**", ".gitlab-ci.yml", ".gitlab/ci/**", ".circleci/**", ".buildkite/**", ".ci/**",
	".gitea/workflows/**", ".forgejo/workflows/**", ".woodpecker/**", ".woodpecker.yml", ".drone.yml", ".travis.yml",
	"azure-pipelines.yml", "bitbucket-pipelines.yml", "appveyor.yml", ".appveyor.yml", "Jenkinsfile", "CODEOWNERS",
	".husky/**", ".githooks/**", ".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json", ".gemini/settings.json",
	"/.mcp.json", ".codex/config.toml", ".cursor/mcp.json",
}

var (
	pathProtected = Rule{
		ID: "boundary.protected", Level: Forbidden, Action: Rollback,
		Doc: "The change touches a CI file, Gateloop's config or a path that the config protects. `--allow` lifts this. " +
			"In `verify` and `policy` it asks for review.",
		Fix: "Leave this file as it was. If the task cannot be done without it, ask for a person.",
	}
	pathDenied = Rule{
		ID: "boundary.denied", Level: Forbidden, Action: Rollback,
		Doc: "The change touches a path that `--deny` names.",
		Fix: pathProtected.Fix,
	}
	pathOutside = Rule{
		ID: "boundary.outside", Level: Forbidden, Action: Rollback,
		Doc: "The change touches a path outside those that `--allow` names.",
		Fix: pathProtected.Fix,
	}
	pathRecord = Rule{
		ID: "boundary.record", Level: Forbidden, Action: Rollback,
		Doc: "The change tracks files under `.agent-context/`.",
		Fix: "Remove the file from the change: that folder is Gateloop's.",
	}
)

var pathsGuard = Guard{Name: "boundary", Rules: []Rule{pathProtected, pathDenied, pathOutside, pathRecord}, Run: func(in *Input) []Finding {
	p := in.Policy
	protected, bounded := slices.Concat(Protected, p.Protected), p.Bounded()
	var found []Finding
	for _, path := range in.Evidence.Paths() {
		switch {
		case inRecord(path) && !in.Evidence.Removes(path):
			found = append(found, pathRecord.At(path, 0, path+" lies in Gateloop's own folder."))
		case paths.Match(path, p.Deny...):
			found = append(found, pathDenied.At(path, 0, path+" may not be edited (--deny)."))
		case paths.Match(path, p.Allow...), slices.Contains(in.Evidence.Initialized, path):
		case paths.Match(path, protected...):
			f := pathProtected.At(path, 0, path+" is protected.")
			if p.Setting == WorkingTree {
				f.Action, f.Fix = Review, "Is this edit of a protected file meant?"
			}
			found = append(found, f)
		case bounded:
			found = append(found, pathOutside.At(path, 0, path+" is outside the paths that may be edited: "+text.Few(p.Allow)+".", beyondFew(p.Allow)...))
		}
	}
	return found
}}

func inRecord(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return strings.EqualFold(top, trace.ContextDir)
}

// Bounded reports whether edits must stay inside Allow.
// A glob that names protected paths only lifts their protection; any other can only mean a boundary.
func (p Policy) Bounded() bool {
	protected := slices.Concat(Protected, p.Protected)
	return slices.ContainsFunc(p.Allow, func(glob string) bool {
		covers := func(pattern string) bool { return paths.Match(strings.TrimPrefix(pattern, "/"), glob) }
		return !paths.Match(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), protected...) && !slices.ContainsFunc(protected, covers)
	})
}

// Protects reports whether f is about a path whose protection the user can lift.
func (f Finding) Protects() bool { return f.Rule == pathProtected.ID }
