package javascript

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/runner"
)

// An installer is the install command of one package manager.
type installer struct {
	lockfiles []string // the later goes first
	// options are always given, frozen if the tree has a lockfile, and loose if not.
	options, frozen, loose []string
	refusals               []string
}

const modernYarn = "yarn 2"

var installers = map[string]installer{
	"npm": {
		lockfiles: []string{"package-lock.json", "npm-shrinkwrap.json"},
		options:   []string{"--no-audit", "--no-fund", "--prefer-offline"}, frozen: []string{"--no-save"},
		refusals: []string{"npm help ci"}, // the end of a manual that may push the cause out of what we keep
	},
	"pnpm": {
		lockfiles: []string{"pnpm-lock.yaml"}, options: []string{"--prefer-offline", "--config.confirmModulesPurge=false"},
		frozen: []string{"--frozen-lockfile"}, loose: []string{"--no-frozen-lockfile"},
		refusals: []string{"ERR_PNPM_OUTDATED_LOCKFILE", "ERR_PNPM_LOCKFILE_CONFIG_MISMATCH"},
	},
	"bun":      {lockfiles: []string{"bun.lockb", "bun.lock"}, frozen: []string{"--frozen-lockfile"}, refusals: []string{"lockfile is frozen"}},
	"yarn":     {lockfiles: []string{"yarn.lock"}, frozen: []string{"--frozen-lockfile"}, refusals: []string{"lockfile needs to be updated"}},
	modernYarn: {lockfiles: []string{"yarn.lock"}, frozen: []string{"--immutable"}, loose: []string{"--no-immutable"}, refusals: []string{"YN0028"}},
}

// installChanged installs each workspace in which the change alters the dependencies or the lockfile, or whose copy does not work as it is.
func installChanged(ctx context.Context, t *toolchain.Tree) error {
	var done []string
	for _, file := range t.ToInstall {
		name := path.Base(file)
		if !slices.Contains(files.Manifests, name) && files.Lockfiles[name] == "" {
			continue
		}
		p := npm.Read(t.FS, path.Dir(file))
		if p == nil {
			continue
		}
		root, old := p.Root(t.FS), npm.Read(t.Base, p.Dir)
		needsNothing := old == nil && p.Install == "" && root == p
		sameNeeds := needsNothing || old != nil && old.Install == p.Install
		if name == "package.json" && sameNeeds || slices.Contains(done, root.Dir) {
			continue
		}
		done = append(done, root.Dir)
		if err := t.Install(ctx, installOf(t, file, root)); err != nil {
			return err
		}
	}
	for _, dir := range t.Projects("package.json") {
		// Yarn's linker "pnpm" keeps absolute paths in a binary file, which only an install writes.
		if !t.Tracks(dir, "yarn.lock") || !toolchain.Exists(t.Dir, dir, "node_modules/.store") || t.Setup != "" {
			continue
		}
		if root := npm.Read(t.FS, dir); root != nil && !slices.Contains(done, dir) {
			if err := t.Install(ctx, installOf(t, path.Join(dir, "yarn.lock"), root)); err != nil {
				return err
			}
		}
	}
	return nil
}

// installOf returns a workspace's install, which is frozen if the tree has its manager's lockfile.
func installOf(t *toolchain.Tree, file string, root *npm.Package) toolchain.Install {
	manager := root.Manager(t.FS)
	how := installers[manager]
	if manager == "yarn" && root.UsesModernYarn(t.FS) {
		how = installers[modernYarn]
		isArchive := func(file string) bool { return path.Ext(file) == ".zip" }
		_ = toolchain.LendFolder(t.UsersFolder("YARN_GLOBAL_FOLDER", ".yarn/berry")+"/cache", t.Downloads()+"/yarn/cache", isArchive)
	}
	in := toolchain.Install{File: file, Dir: root.Dir, Relock: manager + " install", Refusals: how.refusals, Manual: "npm error Clean install a project"}
	strictness := how.loose
	for _, name := range how.lockfiles {
		if t.Tracks(root.Dir, name) {
			in.Lock, strictness = path.Join(root.Dir, name), how.frozen
		}
	}
	if manager == "npm" && in.Lock != "" { // a real `npm ci` would delete all that is installed
		lendTarballs(t, root.Dir)
		in.Commands = [][]string{append([]string{"npm", "ci", "--dry-run", "--ignore-scripts"}, how.options...)}
	}
	in.Commands = append(in.Commands, slices.Concat([]string{manager, "install"}, how.options, strictness))
	return in
}

// lendTarballs links the user's downloads of what the package-lock.json in dir names into npm's cache. npm checks each against its hash.
func lendTarballs(t *toolchain.Tree, dir string) {
	var lock struct {
		Packages map[string]struct{ Integrity string }
	}
	_ = json.Unmarshal([]byte(runner.Read(t.FS, dir, "package-lock.json")), &lock)
	var names []string
	for _, p := range lock.Packages {
		if sum, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(p.Integrity, "sha512-")); len(sum) > 2 {
			names = append(names, fmt.Sprintf("_cacache/content-v2/sha512/%x/%x/%x", sum[:1], sum[1:2], sum[2:]))
		}
	}
	users := cmp.Or(t.Environ.Get("npm_config_cache"), t.UsersFolder("NPM_CONFIG_CACHE", ".npm"))
	_ = toolchain.LendFiles(users, t.Downloads(), "npm", names, false)
}
