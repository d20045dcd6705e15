package deps

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

// Available returns why c could not start in a provisioned tree, or nil.
func (in *Installed) Available(ctx context.Context, c runner.Command) error {
	v, err := in.view(ctx, in.base)
	if err != nil {
		return err
	}
	if script := path.Join(c.Dir, proc.Script(c.Argv)); script != path.Clean(c.Dir) && !filepath.IsAbs(c.Argv[1]) && isLeftBehind(v, script) {
		return fmt.Errorf("%s is ignored, so a clean tree lacks it; commit it, or list it under \"carry\" in the config", script)
	}
	for _, tools := range registry.Toolchains {
		if tools.Locate != nil {
			if found, err := tools.Locate(ctx, v, c); found || err != nil {
				return err
			}
		}
	}
	_, err = proc.LookPath(proc.Spec{Argv: c.Argv, Dir: filepath.Join(v.Root, c.Dir), Env: v.Environ})
	return err
}

// isLeftBehind reports whether p is a file of the user's checkout that no tree gets.
func isLeftBehind(v toolchain.View, p string) bool {
	file := filepath.Join(v.Root, p)
	if resolved, _ := filepath.EvalSymlinks(file); !filepath.IsLocal(p) || resolved != file {
		return false
	}
	for at := range lang.Up(p) {
		// What is in a submodule is not listed itself.
		if _, isTracked := v.Find(at); isTracked || slices.Contains(v.Carried, at) {
			return false
		}
	}
	return !v.Tracks(p)
}
