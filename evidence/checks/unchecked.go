package checks

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

// Unchecked lists the changed files that no check built, ran or read.
type Unchecked struct {
	// Code is of a language or a project that the checks do not reach, or is left out of the build.
	Code []string `json:"code,omitempty"`
	// Other has scripts, settings and assets, and modules that a tested project has but no test loaded.
	Other []string `json:"other,omitempty"`
}

// findUnchecked sorts out those of the changed files of tree that none of the runs opened.
// Doubtful ones were opened, but are code of a kind that no runner tests, so that may have been a mere search or copy.
func findUnchecked(tree fs.FS, runs []Run, changed []string) (u Unchecked, doubtful []string) {
	// Commands that the user chose, and that name no tests, are taken at their word.
	takenAtTheirWord := !slices.ContainsFunc(runs, func(r Run) bool {
		namesTests := r.Check.Kind == KindTest && (r.Reported || r.Check.Runner != "")
		return namesTests || r.Check.Origin == Detected || r.Check.Origin == Added
	})
	tested := testedCodebases(tree, runs)
	for _, file := range changed {
		opened, watched := false, true
		for _, r := range runs {
			was, known := r.opened[file]
			opened, watched = opened || was, watched && known
		}
		switch {
		case !mayMatter(file):
		case opened:
			if paths.IsProgram(file) && !takenAtTheirWord && !testsLanguage(tested, tree, file) && !isScript(tree, file) {
				doubtful = append(doubtful, file)
			}
		case !paths.IsProgram(file) || isScript(tree, file) || takenAtTheirWord:
			if watched {
				u.Other = append(u.Other, file)
			}
		case !tested[codebaseOf(tree, file)] || watched && !paths.IsInterpreted(file):
			u.Code = append(u.Code, file)
		case watched:
			u.Other = append(u.Other, file)
		}
	}
	return u, doubtful
}

// testsLanguage reports whether any of the tested codebases is in file's language.
func testsLanguage(tested map[codebase]bool, tree fs.FS, file string) bool {
	language := codebaseOf(tree, file).language
	for c := range tested {
		if c.language == language {
			return true
		}
	}
	return false
}

// mayMatter reports whether a check might be expected to read file.
func mayMatter(file string) bool {
	forTools := strings.Contains("/"+file, "/.") || paths.IsManifest(file) || paths.IsLockfile(file)
	return !forTools && !paths.IsDoc(file) && !paths.IsVendored(file) && !paths.IsTestData(file)
}

// isScript reports whether a program's source serves the project's people, and is no part of what it delivers.
func isScript(tree fs.FS, file string) bool {
	if paths.IsAside(file) {
		return true
	}
	source, mark := runner.Read(tree, file), registry.RunnersOf(file).ScriptMark
	return paths.IsInterpreted(file) && strings.HasPrefix(source, "#!") || mark != "" && strings.Contains(source, mark)
}

// codebase is the code of one language under one manifest.
type codebase struct{ language, dir string }

func codebaseOf(tree fs.FS, file string) codebase {
	if tools := registry.RunnersOf(file); len(tools.Extensions) > 0 {
		return codebase{tools.Extensions[0], cmp.Or(runner.Nearest(tree, path.Dir(file), tools.Manifests...), ".")}
	}
	return codebase{path.Ext(file), "."}
}

// testedCodebases returns the codebases in which a runner was started, or a test lies.
func testedCodebases(tree fs.FS, runs []Run) map[codebase]bool {
	tested, seen := map[codebase]bool{}, map[string]bool{}
	note := func(dir, ext string) {
		if file := path.Join(dir, "test"+ext); !seen[file] {
			seen[file], tested[codebaseOf(tree, file)] = true, true
		}
	}
	for _, r := range runs {
		if extensions := r.Check.tools().Extensions; len(extensions) > 0 {
			note(r.Check.dir(), extensions[0])
		}
		for _, t := range r.Tests {
			if t.File != "" {
				note(path.Dir(t.File), path.Ext(t.File))
			}
		}
	}
	return tested
}
