package checks

import (
	"go/build"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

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
	vouched := !slices.ContainsFunc(runs, func(r Run) bool {
		return r.Check.Kind == KindTest && (r.Reported || r.Check.Runner != "") || r.Check.Origin == Detected || r.Check.Origin == Added
	})
	tested := testedCodebases(tree, runs)
	for _, file := range changed {
		opened, watched := false, true
		for _, r := range runs {
			was, known := r.opened[file]
			opened, watched = opened || was && !goLeavesOut(tree, r.Check, file), watched && known
		}
		switch {
		case !mayMatter(file):
		case opened:
			if paths.IsProgram(file) && !vouched && !testsLanguage(tested, tree, file) && !isScript(tree, file) {
				doubtful = append(doubtful, file)
			}
		case !paths.IsProgram(file) || isScript(tree, file) || vouched:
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
	source := read(tree, file)
	return paths.IsInterpreted(file) && strings.HasPrefix(source, "#!") || path.Ext(file) == ".go" && strings.Contains(source, "//go:build ignore\n")
}

// codebase is the code of one language under one manifest.
type codebase struct{ language, dir string }

func codebaseOf(tree fs.FS, file string) codebase {
	p := codebase{language: path.Ext(file), dir: path.Dir(file)}
	for _, l := range languages {
		if slices.Contains(l.extensions, p.language) {
			p.language = l.extensions[0]
			for p.dir != "." && !slices.ContainsFunc(l.manifests, func(name string) bool { return exists(tree, path.Join(p.dir, name)) }) {
				p.dir = path.Dir(p.dir)
			}
			return p
		}
	}
	return codebase{p.language, "."}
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
		if l, known := languageOf(r.Check.Runner); known {
			note(r.Check.dir(), l.extensions[0])
		}
		for _, t := range r.Tests {
			if t.File != "" {
				note(path.Dir(t.File), path.Ext(t.File))
			}
		}
	}
	return tested
}

// goLeavesOut reports whether c is a `go test` whose system or tags leave file out. It opens the file to find that out.
func goLeavesOut(tree fs.FS, c Check, file string) bool {
	if c.Runner != RunnerGo || path.Ext(file) != ".go" {
		return false
	}
	target := build.Default
	target.OpenFile = func(name string) (io.ReadCloser, error) { return tree.Open(name) }
	args := slices.Concat(strings.Fields(os.Getenv("GOFLAGS")), c.Argv)
	for i, arg := range args {
		switch name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "="); {
		case name == "race":
			target.BuildTags = append(target.BuildTags, name)
		case name == "tags":
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			target.BuildTags = append(target.BuildTags, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		}
	}
	built, err := target.MatchFile(path.Dir(file), path.Base(file))
	return !built && err == nil
}
