package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/paths"
)

// From returns c with every glob that spells out root, the repository's own folder, starting at that folder.
func (c Config) From(root string) Config {
	c.Checks, c.PathChecks, c.Contracts, c.Waivers = slices.Clone(c.Checks), slices.Clone(c.PathChecks), slices.Clone(c.Contracts), slices.Clone(c.Waivers)
	c.Linters = slices.Clone(c.Linters)
	lists := []*[]string{&c.Protected, &c.Allow, &c.Deny, &c.AllowTestChanges, &c.Carry}
	for _, checks := range [][]Check{c.Checks, c.PathChecks, c.Linters} {
		for i := range checks {
			lists = append(lists, &checks[i].Paths)
		}
	}
	for i := range c.Contracts {
		lists = append(lists, &c.Contracts[i].Layers, &c.Contracts[i].From, &c.Contracts[i].Forbid)
	}
	for _, globs := range lists {
		*globs = paths.From(root, *globs)
	}
	for i, w := range c.Waivers {
		c.Waivers[i].Path = paths.From(root, []string{w.Path})[0]
	}
	return c
}

// WithProtectionOf returns c with all that other forbids added. Nothing of other's can let a change pass.
func (c Config) WithProtectionOf(other Config) Config {
	c.Protected, c.Deny = slices.Concat(c.Protected, other.Protected), slices.Concat(c.Deny, other.Deny)
	c.Contracts, c.Rules = slices.Concat(c.Contracts, other.Contracts), slices.Concat(c.Rules, other.Rules)
	return c
}

// Protects reports whether c forbids anything.
func (c Config) Protects() bool {
	return len(c.Protected)+len(c.Deny)+len(c.Contracts)+len(c.Rules) > 0
}

// CheckGlobsIn refuses the globs among flags that cannot mean what they say in the repository at root, whose folder sub was named as REPO.
func (o Options) CheckGlobsIn(root, sub string) error {
	has := func(dir, name string) bool {
		_, err := os.Lstat(filepath.Join(root, dir, name))
		return err == nil
	}
	for _, glob := range slices.Concat(o.Allow, o.Deny, o.AllowTestChanges) {
		if err := paths.CheckGlob(root, glob); err != nil {
			return err
		}
		tiedToRoot := strings.Contains(strings.TrimSuffix(glob, "/"), "/")
		if first, _, _ := strings.Cut(path.Clean(glob), "/"); tiedToRoot && !has("", first) && has(sub, first) {
			return fmt.Errorf("the glob %q starts at the repository's root, which has no %s; write %q", glob, first, path.Join(sub, glob))
		}
	}
	return nil
}
