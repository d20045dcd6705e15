package python

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/python/pyreq"
)

// This file is about `uv run`, which finds the project's environment by itself, and brings it up to date before each command.

const (
	uvEnvironment = "UV_PROJECT_ENVIRONMENT"
	uvNoSync      = "UV_NO_SYNC"
)

// movedUVPython returns the interpreter of the environment that the user has told uv to keep in a fixed place, or "".
func movedUVPython(c *toolchain.Checkout) string {
	if folder := c.Environ.Get(uvEnvironment); filepath.IsAbs(folder) {
		return filepath.Join(folder, "bin", "python")
	}
	return ""
}

// provideUV keeps uv out of such an environment, into which it would install the tree.
func provideUV(ctx context.Context, t *toolchain.Tree) error {
	program := movedUVPython(t.Checkout)
	if program == "" || !usesPython(t.View) {
		return nil
	}
	python := interpreterAt(ctx, t.Checkout, program, ".")
	if python == nil {
		t.Set(uvEnvironment, filepath.Join(t.Temp, "uv-environment"))
		return nil
	}
	v, err := venvOf(ctx, t, python)
	if err != nil {
		return err
	}
	if t.Set(uvEnvironment, v.dir); !t.Agent {
		t.Set(uvNoSync, "1")
	}
	return nil
}

// letUVSync lets uv fill the tree's environment where it would have to update the user's, as after a pull.
func letUVSync(ctx context.Context, t *toolchain.Tree, c *toolchain.Command, program, dir string) {
	name := path.Base(program)
	if t.Vars.Get(uvNoSync) == "" || t.Environ.Get(uvNoSync) != "" || isPython(name) || name == "pytest" {
		return
	}
	lock := ""
	for above := range lang.Up(dir) {
		if lock == "" && toolchain.Exists(t.Root, above, "uv.lock") {
			lock = filepath.Join(t.Root, above, "uv.lock")
		}
	}
	pythons := pythonsFor(ctx, t.View, program, dir)
	if lock == "" || len(pythons) == 0 {
		return
	}
	manifest, sites := path.Join(dir, "pyproject.toml"), pythons[0].sites
	state := fmt.Sprint(toolchain.Hash(toolchain.Stamps(append([]string{lock, filepath.Join(t.Root, manifest)}, sites...)...)))
	words := strings.FieldsFunc(strings.Join(c.Argv, " "), func(r rune) bool { return r == ' ' || r == '=' })
	answer, _ := keptAnswer(t.Checkout, fmt.Sprintf("behind %q %q", manifest, words), func(string) string { return state }, func() (string, bool) {
		return fmt.Sprint(isBehind(distributions(sites...), pyreq.Read(os.DirFS(t.Root), manifest), words)), true
	})
	if answer == "true" {
		c.Env = append(c.Env, uvNoSync) // a name alone is removed
	}
}

// isBehind reports whether a package that a command line asks for is not installed, or one is in a version that the lockfile lacks.
func isBehind(installed map[string]*distribution, m *pyreq.Manifest, words []string) bool {
	isAsked := func(s pyreq.Section) bool {
		if s.Extra {
			return slices.Contains(words, "--all-extras") || hasOption(words, "--extra", s.Name)
		}
		isDefault := s.Name == "" || s.Name == "dev"
		return isDefault || slices.Contains(words, "--all-groups") || hasOption(words, "--group", s.Name) || hasOption(words, "--only-group", s.Name)
	}
	for _, r := range m.Requirements {
		if r.Name != "" && r.Marker == "" && installed[r.Name] == nil && isAsked(r.Section) {
			return true
		}
	}
	agrees := map[string]bool{} // a package may be locked in one version for each system
	for _, pin := range m.Pins {
		if d := installed[pin.Name]; d != nil {
			agrees[pin.Name] = agrees[pin.Name] || pin.Version() == "" || pin.Version() == d.version
		}
	}
	for _, isLocked := range agrees {
		if !isLocked {
			return true
		}
	}
	return false
}

func hasOption(words []string, option, value string) bool {
	return strings.Contains(strings.Join(words, " ")+" ", option+" "+value+" ")
}
