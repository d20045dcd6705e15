package lang

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
)

// A Host is this machine. It is asked only about references that the tree cannot satisfy.
type Host struct {
	Context context.Context
	// Roots are folders laid out as the tree is, that hold what is installed for the checks.
	Roots []string
	// Programs start the checks that the user named.
	Programs []string
}

// Above returns each folder from that of file up, under each root.
func (h Host) Above(file string) (dirs []string) {
	for _, root := range h.Roots {
		for dir := range Up(path.Dir(file)) {
			dirs = append(dirs, filepath.Join(root, dir))
		}
	}
	return dirs
}

// Lines returns what a program on the host prints. One inside a root is never run, since the change may have written to it.
func (h Host) Lines(program string, arguments ...string) []string {
	isInside := slices.ContainsFunc(h.Roots, func(root string) bool { return strings.HasPrefix(program, root+"/") })
	if len(h.Roots) == 0 || isInside || !filepath.IsAbs(program) {
		return nil
	}
	out, _ := proc.Output(h.Context, proc.Spec{Argv: append([]string{program}, arguments...), Dir: "/", Timeout: 10 * time.Second})
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// Exists reports whether there is anything on the host at the path with these elements.
func Exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}
