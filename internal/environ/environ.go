// Package environ holds an environment as a value, so that nobody need change that of the process.
package environ

import (
	"os"
	"slices"
	"strings"
)

// Changes lie over the environment of this process, in order: NAME=VALUE sets a variable, and NAME alone removes it.
// That is the form of proc.Spec.Env. With no changes, the environment is the process's own.
type Changes []string

// Get returns the value of a variable, or "" if it is not set.
func (c Changes) Get(name string) string {
	for _, entry := range slices.Backward(c) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return os.Getenv(name)
}

// List returns the whole environment, in the form of os.Environ.
func (c Changes) List() []string {
	list := os.Environ()
	for _, entry := range c {
		name, _, set := strings.Cut(entry, "=")
		prefix := name + "="
		list = slices.DeleteFunc(list, func(old string) bool { return strings.HasPrefix(old, prefix) })
		if set {
			list = append(list, entry)
		}
	}
	return list
}
