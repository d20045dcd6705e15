package deps

import (
	"context"
	"os"
	"path"
	"regexp"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

// This file makes a project's build anew, where the user's copy of it is not of the tree's source.

// findStaleBuilds returns the projects whose build, as the user has it, was made from other sources than the tree's.
func (e *Env) findStaleBuilds(ctx context.Context) (all []string, err error) {
	if e.Agent || len(e.Built) == 0 {
		return nil, nil
	}
	edits, err := e.req.Installed.edits(ctx, e.req.Tree)
	changed := slices.DeleteFunc(slices.Concat(e.Changed, edits), paths.IsDoc)
	for _, tools := range registry.Toolchains {
		if tools.Builds.Stale == nil {
			continue
		}
		fedBy := func(files []string) []string {
			return tools.Builds.Stale(&e.Tree, files, func() []string { return e.sources().Users(files) })
		}
		stale := fedBy(changed)
		if e.req.BuildsLackTests && e.canWait(tools, stale) {
			stale = fedBy(slices.DeleteFunc(slices.Clone(changed), paths.IsTestPath))
		}
		e.staleBuilds[tools], all = stale, append(all, stale...)
	}
	return all, err
}

// canWait reports whether a check would fail, and not pass in silence, for want of the builds of the projects in dirs.
// Removing a file, or editing data or a file beside the manifest, may also give a build other files than those of the user's.
func (e *Env) canWait(tools *toolchain.Tools, dirs []string) bool {
	return len(dirs) > 0 && !slices.ContainsFunc(dirs, func(dir string) bool {
		mayRename := func(p string) bool {
			_, stays := e.Find(p)
			return runner.IsWithin(p, dir) && !paths.IsDoc(p) && !paths.IsTestPath(p) && (path.Dir(p) == dir || !paths.IsCode(p) || !stays)
		}
		return slices.ContainsFunc(e.Changed, mayRename) || e.survey.mayBeEmbedded(dir) || tools.Builds.HasUsers(&e.Tree, dir) || e.testsName(dir)
	})
}

// rebuild makes a language's stale builds, unless they can all wait.
func (e *Env) rebuild(ctx context.Context, tools *toolchain.Tools) {
	stale := e.staleBuilds[tools]
	if e.req.DefersBuilds && e.canWait(tools, stale) {
		for _, it := range e.survey.items {
			if it.role == build && slices.Contains(stale, path.Dir(it.path)) && e.HasPlainParent(it.path) && e.admit(it.path) {
				e.standIn(it.path, it.entry)
			}
		}
		e.deferred, stale = append(e.deferred, tools), nil
	}
	tools.Builds.Rebuild(ctx, &e.Tree, stale)
}

// notBuilt is no code in any language.
const notBuilt = ")( Gateloop has not built this yet.\n"

// standIn gives the tree the names of the user's build, with nothing that loads. A test that looks for the build first then fails, and is not left out.
func (e *Env) standIn(p string, like *entry) {
	file := e.Path(p)
	if like.mode.IsDir() && os.Mkdir(file, 0o755) == nil {
		for _, child := range like.children {
			e.standIn(p+"/"+child.name, child)
		}
	} else if os.WriteFile(file, []byte(notBuilt), 0o755) != nil {
		return
	}
	e.standIns = append(e.standIns, p)
	_ = os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)) // or make takes it for new
}

// testsName reports whether the code of some test has a path with the build folder of the project in dir. It may pass in silence without that.
func (e *Env) testsName(dir string) bool {
	return slices.ContainsFunc(e.survey.items, func(it item) bool {
		if it.role != build || path.Dir(it.path) != dir {
			return false
		}
		inPath := regexp.MustCompile("[/'\"`]" + regexp.QuoteMeta(path.Base(it.path)) + "[/'\"`]")
		return slices.ContainsFunc(e.Files, func(f checkpoint.File) bool {
			isTestCode := f.Mode.IsRegular() && paths.IsCode(f.Path) && (paths.IsTestPath(f.Path) || paths.IsTestSupport(f.Path)) && !paths.IsRunnerConfig(f.Path)
			return isTestCode && inPath.MatchString(toolchain.Read(e.Path(f.Path)))
		})
	})
}

// HasDeferred reports whether the tree lacks a build that the user has.
func (e *Env) HasDeferred() bool { return len(e.deferred) > 0 }

// BuildDeferred makes those builds. If one fails, the tests that need it fail.
func (e *Env) BuildDeferred(ctx context.Context) {
	for _, p := range e.standIns {
		if info, err := os.Lstat(e.Path(p)); err == nil && e.HasPlainParent(p) && (info.IsDir() || info.ModTime().Unix() == 1) {
			_ = os.Remove(e.Path(p)) // what a check has built since stays, and so does its folder
		}
	}
	for _, tools := range e.deferred {
		tools.Builds.Rebuild(ctx, &e.Tree, e.staleBuilds[tools])
	}
	e.deferred, e.standIns = nil, nil
}
