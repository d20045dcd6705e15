// Package contracts checks the imports that a change adds against the user's rules on what may depend on what.
package contracts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// A Contract has either Layers, or From and Forbid. Each glob starts at the repository's root.
type Contract struct {
	// Layers go from the top down. A file belongs to the first that matches, and may import from none above it.
	Layers []string `json:"layers,omitempty"`
	// Files that match From may import nothing that Forbid names, by path or as a package.
	From   []string `json:"from,omitempty"`
	Forbid []string `json:"forbid,omitempty"`
	// Reason is shown to whoever breaks the contract.
	Reason string `json:"reason,omitempty"`
}

// Validate refuses a contract that could never be broken. root is as for [paths.CheckGlob].
func (c Contract) Validate(root string) error {
	switch rule := len(c.From) > 0 && len(c.Forbid) > 0; {
	case len(c.Layers) == 0 && !rule, len(c.Layers) > 0 && len(c.From)+len(c.Forbid) > 0:
		return errors.New(`each needs either "layers", or "from" and "forbid"`)
	case len(c.Layers) == 1:
		return errors.New(`"layers" needs at least two, the top one first`)
	}
	for _, glob := range slices.Concat(c.Layers, c.From, c.Forbid) {
		if err := paths.CheckGlob(root, glob); err != nil {
			return err
		}
	}
	for i, layer := range c.Layers {
		if slices.Contains(c.Layers[:i], layer) {
			return fmt.Errorf("the layer %q is listed twice", layer)
		}
	}
	return nil
}

// A Breach is a new import that a contract forbids.
type Breach struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Import string `json:"import"`
	// From and To are the globs that the file and the import match.
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason,omitempty"`

	// target is the imported file, or else the import.
	target string
}

// Check returns the breaches that d adds. Tests are bound by no contract.
func Check(d *delta.Delta, contracts []Contract) (added []Breach, err error) {
	for i := range d.Files {
		f := &d.Files[i]
		if f.Status == checkpoint.Deleted || !paths.IsSource(f.Path) {
			continue
		}
		for _, c := range contracts {
			now := c.breaches(d.New, f.Path, f.After)
			if len(now) == 0 {
				continue
			}
			before := c.breaches(d.Old, f.PathBefore(), f.Before)
			added = append(added, slices.DeleteFunc(now, func(b Breach) bool {
				if moved := d.Changed(b.target); moved != nil {
					b.target = moved.PathBefore()
				}
				return slices.ContainsFunc(before, func(old Breach) bool { return old.target == b.target })
			})...)
		}
	}
	return added, d.Err()
}

func (c Contract) breaches(side *delta.Side, file string, code *lang.File) (found []Breach) {
	from, forbidden := firstMatch(file, c.From), c.Forbid
	if len(c.Layers) > 0 {
		from = firstMatch(file, c.Layers)
		forbidden = c.Layers[:max(slices.Index(c.Layers, from), 0)]
	}
	if from == "" {
		return nil
	}
	// Some languages can reach a module by its full path, with no import.
	for _, imp := range slices.Concat(code.Imports, code.Uses) {
		if imp.Mod {
			continue
		}
		note := func(to, target string) {
			if to != "" && !slices.ContainsFunc(found, func(b Breach) bool { return b.target == target }) {
				found = append(found, Breach{file, imp.Line, imp.Path, from, to, c.Reason, target})
			}
		}
		files := side.Resolve(file, imp)
		for _, target := range files {
			to := firstMatch(target, forbidden)
			if registry.Of(file).Modules.PackageIsFolder {
				target = imp.Path // a package, whichever files it has
			}
			note(to, target)
		}
		if len(files) == 0 && len(c.Layers) == 0 && side.Locate(file, imp).Status != lang.Local {
			note(packageIn(imp, registry.Of(file).Modules.StandardPrefix, forbidden), imp.Path)
		}
	}
	return found
}

// firstMatch returns the first of the globs that matches file from the root, or "".
func firstMatch(file string, globs []string) string {
	for _, glob := range globs {
		if paths.Match(file, "/"+strings.TrimPrefix(glob, "/")) {
			return glob
		}
	}
	return ""
}

// packageIn returns the first of the names that is the imported package or holds it, or "".
func packageIn(imp lang.Import, standardPrefix string, names []string) string {
	slashes := strings.NewReplacer("::", "/", ".", "/", "-", "_")
	slashed := func(name string) string { return slashes.Replace(strings.TrimPrefix(name, standardPrefix)) }
	for _, name := range names {
		for _, item := range append([]string{""}, imp.Names...) {
			if !strings.HasPrefix(imp.Path, ".") && firstMatch(slashed(imp.Path+"/"+item), []string{slashed(name)}) != "" {
				return name
			}
		}
	}
	return ""
}
