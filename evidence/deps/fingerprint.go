package deps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

// Fingerprint returns a value that changes with anything that c, run on the base, takes from outside that tree.
// It is made from the state of files, and starts no toolchain that it has asked before.
func (in *Installed) Fingerprint(ctx context.Context, c runner.Command) (string, error) {
	s, err := in.survey(ctx)
	if err != nil {
		return "", err
	}
	v, err := in.viewFrom(ctx, s, in.base)
	if err != nil {
		return "", err
	}
	sum, options := sha256.New(), in.options
	options.Env = nil // the caller knows which variables count
	fmt.Fprintf(sum, "%#v\n%s\n", options, baseCachesID(in.repo))
	fmt.Fprintln(sum, s.needs, versionsAbove(v))
	for _, it := range s.items {
		fmt.Fprintln(sum, it.path, it.entry.stamp)
	}
	for _, ref := range outsideRefs(v) {
		if info, err := os.Stat(ref.target); err == nil && !runner.IsWithin(ref.target, v.Root) {
			isNoSource := func(p string) bool {
				return text.HasAnySuffix(p, "/.git", "/target") || slices.Contains(installedMarks, path.Base(p))
			}
			stamp := rand.Uint64() // what is too large to look at never counts as the same
			if folder := list("/", ref.target, info, maxUnasked, isNoSource); folder != nil {
				stamp = folder.stamp
			}
			fmt.Fprintln(sum, ref.target, stamp)
		}
	}
	fmt.Fprint(sum, toolchain.Stamps(toolFiles(ctx, v, c)...))
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// toolFiles returns the files that change when a program that c may start is installed, upgraded, switched or configured.
func toolFiles(ctx context.Context, v toolchain.View, c runner.Command) []string {
	files := slices.DeleteFunc(slices.Concat(c.Argv, filepath.SplitList(v.Environ.Get("PATH"))), func(p string) bool { return !filepath.IsAbs(p) })
	// A version manager's programs stay the same when its choice changes.
	files = append(files, v.Home(".tool-versions"), v.Home(".config/mise/config.toml"))
	for _, program := range registry.OfRunners(func(t *runner.Tools) []string { return t.Toolchain }, c.Argv[0], "cc") {
		files = append(files, v.LookPath(program))
	}
	for _, tools := range registry.Toolchains {
		if tools.Reads != nil {
			files = append(files, tools.Reads(ctx, v, c)...)
		}
	}
	return files
}
