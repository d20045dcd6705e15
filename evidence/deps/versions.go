package deps

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// This file has version managers choose in a tree what they choose in the user's checkout.

// toolVersions is asdf's file, which mise reads too.
const toolVersions = ".tool-versions"

// versionFiles has the variable that stands for each file, or "".
var versionFiles = func() map[string]string {
	all := map[string]string{toolVersions: "", direnvFile: ""}
	for _, tools := range registry.Toolchains {
		maps.Copy(all, tools.VersionFiles)
	}
	return all
}()

// choosesVersions reports whether a version manager reads p.
func choosesVersions(p string) bool {
	_, known := versionFiles[path.Base(p)]
	return known || isMiseConfig(p)
}

// keepVersions gives the tree the choices of the files above the user's checkout, and the user's trust in the files that it has.
func (e *Env) keepVersions(context.Context) error {
	e.Vars = append(e.Vars, versionsAbove(e.View)...)
	return errors.Join(e.trustMise(), e.trustDirenv())
}

// versionsAbove returns the variables that choose what the version files between the checkout and the home folder do, since no tree lies below those.
// A variable would overrule the project's own file, so there is none where it has one.
func versionsAbove(v toolchain.View) (variables []string) {
	hasOwn := func(name string) bool { return len(named(v, func(p string) bool { return path.Base(p) == name })) > 0 }
	set := func(name, value string) {
		isSet := slices.ContainsFunc(variables, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if !isSet && value != "" && v.Environ.Get(name) == "" {
			variables = append(variables, name+"="+value)
		}
	}
	for dir := range lang.Up(filepath.Dir(v.Root)) {
		if isWithin(v.Repo.CacheDir, dir) || dir == "/" {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(versionFiles)) {
			if variable := versionFiles[name]; variable != "" && toolchain.Exists(dir, name) && !hasOwn(name) {
				set(variable, strings.Join(slices.Concat(wordsByLine(toolchain.Read(dir, name))...), ":"))
			}
		}
		if !toolchain.Exists(dir, toolVersions) || hasOwn(toolVersions) {
			continue
		}
		for _, words := range wordsByLine(toolchain.Read(dir, toolVersions)) {
			tool := strings.ToUpper(strings.ReplaceAll(words[0], "-", "_"))
			set("ASDF_"+tool+"_VERSION", strings.Join(words[1:], " "))
			if len(named(v, isMiseConfig)) == 0 {
				set("MISE_"+tool+"_VERSION", strings.Join(words[1:], " "))
			}
		}
	}
	return variables
}

// wordsByLine returns the words of each line that has any, but for comments.
func wordsByLine(content string) (lines [][]string) {
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		if code, _, _ := strings.Cut(line, "#"); strings.TrimSpace(code) != "" {
			lines = append(lines, strings.Fields(code))
		}
	}
	return lines
}
