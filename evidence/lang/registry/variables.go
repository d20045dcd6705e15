package registry

import (
	"maps"
	"slices"
	"strings"
)

// Variables returns the names of the user's variables that the languages' tools go by, sorted.
func Variables() (names []string) {
	for _, l := range All {
		names = append(names, l.Environment.All()...)
	}
	for _, tools := range Toolchains {
		names = slices.AppendSeq(append(names, tools.SearchPaths...), maps.Values(tools.VersionFiles))
		for _, entry := range tools.Variables { // a tree's own caches borrow from the user's
			name, _, _ := strings.Cut(entry, "=")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
