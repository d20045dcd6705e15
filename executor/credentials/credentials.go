// Package credentials finds the user's credentials, in variables and in files, so that agents and checks can do without them.
package credentials

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"gateloop/executor/proc"
	"gateloop/internal/environ"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

// PassVariable adds to "pass_env" for one process and its children. It holds names with commas between them.
const PassVariable = "GATELOOP_PASS_ENV"

// Use says what a credential is for, and so who may need it. An agent CLI's login has the CLI's name.
type Use string

// The uses.
const (
	Other    Use = ""
	Model    Use = "model"
	Proxy    Use = "proxy"
	Registry Use = "registry"
	Git      Use = "git"
	Keyring  Use = "keyring"
	AWS      Use = "aws"
	Google   Use = "google"
	Azure    Use = "azure"
)

// Credential is a variable, or a file, folder or socket, or a variable that leads to one.
type Credential struct {
	Variable, Path string
	Use            Use
	// Store is the store whose links or settings lead to Path, if it was found in that way. What lets the store through lets it through too.
	Store string
	// Instead is the entry for [proc.Spec.Env] that withholds it, if one is needed:
	// it removes the variable, gives it a harmless value, or points a tool at settings without the login.
	Instead string
	// Copy is a file with the settings in Path, less their logins.
	Copy string
}

// String returns its name, never its value.
func (c Credential) String() string {
	if c.Variable != "" {
		return c.Variable
	}
	if rest, inHome := fspath.Inside(c.Path, os.Getenv("HOME")); inHome {
		return "~/" + rest
	}
	return c.Path
}

// Options say what to look for, and what to let through.
type Options struct {
	// Env lies over the environment of this process, for all that is looked up.
	Env environ.Changes
	// PassEnv has names of variables, in which * stands for any text. The file that such a variable names passes too.
	PassEnv []string
	// AllowRead has absolute paths, which pass with all that is in them.
	AllowRead []string
	// Repo is the user's checkout, and Has reports whether the project has a file whose name matches a pattern.
	Repo string
	Has  func(pattern string) bool
	// Known has more credentials in files. Those that do not exist are dropped, and a path may be a glob.
	Known []Credential
	// GitSettings is the text of git's whole config, which may name files that hold a login.
	GitSettings string
	// Copies is a folder for the settings without their logins. If it is empty, files cannot be hidden, and none is looked for.
	Copies string
}

// Set is the credentials that a program is not given.
type Set []Credential

// Find returns the credentials that the environment has, less those that o lets through.
func Find(o Options) (Set, error) {
	o.PassEnv = slices.Concat(o.PassEnv, strings.Split(o.Env.Get(PassVariable), ","))
	found := o.findVariables()
	var err error
	if o.Copies != "" {
		settings, settingsErr := o.findSettings()
		shell, shellErr := o.findShellFiles(found)
		found, err = slices.Concat(found, o.findStores(), shell, settings), errors.Join(settingsErr, shellErr)
	}
	passed := slices.Clone(o.AllowRead)
	for _, entry := range o.Env.List() {
		// A folder such as HOME is no store, and must not open those in it.
		if name, value, _ := strings.Cut(entry, "="); o.passes(name) && slices.ContainsFunc(found, func(c Credential) bool { return c.Path == value }) {
			passed = append(passed, value)
		}
	}
	return slices.DeleteFunc(found, func(c Credential) bool {
		return c.Path != "" && slices.ContainsFunc(passed, func(allowed string) bool {
			return isIn(c.Path, allowed) || c.Store != "" && isIn(c.Store, allowed)
		})
	}), err
}

func (o Options) passes(name string) bool {
	return slices.ContainsFunc(o.PassEnv, func(pattern string) bool {
		matches, _ := path.Match(strings.TrimSpace(pattern), name)
		return matches
	})
}

// Where returns the credentials for which keep holds.
func (s Set) Where(keep func(Credential) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(c Credential) bool { return !keep(c) })
}

// Withhold returns env and policy, as in [proc.Spec], without these credentials.
func (s Set) Withhold(env []string, policy *proc.Policy) ([]string, *proc.Policy) {
	for _, c := range s {
		if c.Instead != "" {
			env = append(env, c.Instead)
		}
	}
	return env, policy.Hiding(s.paths()...)
}

// Give undoes [Set.Withhold] for these credentials. It leaves its arguments as they are.
func (s Set) Give(env []string, policy *proc.Policy) ([]string, *proc.Policy) {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return slices.ContainsFunc(s, func(c Credential) bool { return c.Instead == entry })
	}), policy.Showing(s.paths()...)
}

func (s Set) paths() (paths []string) {
	for _, c := range s {
		if c.Path != "" {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// NamedIn returns the variables whose name is a word in text.
func (s Set) NamedIn(text string) Set {
	return s.Where(func(c Credential) bool { return c.Variable != "" && HasWord(text, c.Variable) })
}

// DeniedIn returns the files that output says a program was refused under policy.
func (s Set) DeniedIn(output string, policy *proc.Policy) Set {
	denied := proc.DeniedReads(output, policy)
	return s.Where(func(c Credential) bool { return slices.Contains(denied, c.Path) })
}

// Names returns the names of the variables and of the files, sorted.
func (s Set) Names() (variables, files []string) {
	for _, c := range s {
		if c.Variable != "" {
			variables = append(variables, c.Variable)
		} else {
			files = append(files, c.String())
		}
	}
	slices.Sort(variables)
	slices.Sort(files)
	return slices.Compact(variables), slices.Compact(files)
}

// Advice names these credentials with the config that would let them through. It is "" if there are none.
func (s Set) Advice() string {
	variables, files := s.Names()
	var lines []string
	for i, names := range [][]string{variables, files} {
		if list, _ := json.Marshal(names); len(names) > 0 {
			lines = append(lines, fmt.Sprintf("%q: %s", []string{"pass_env", "allow_read"}[i], list))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	withheld := text.Few(slices.Concat(variables, files))
	return fmt.Sprintf("Gateloop withheld %s. If that is needed, add to gateloop.json: %s", withheld, strings.Join(lines, ", "))
}

// HasWord reports whether word is in text, and is no part of a longer name there.
func HasWord(text, word string) bool {
	inName := func(i int) bool {
		return i >= 0 && i < len(text) && strings.IndexByte("_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", text[i]) >= 0
	}
	for from := 0; from < len(text); {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		if from += at + 1; !inName(from-2) && !inName(from-1+len(word)) {
			return true
		}
	}
	return false
}

// isIn reports whether path is dir or lies in it, once links are followed.
func isIn(path, dir string) bool {
	_, inside := fspath.Inside(fspath.Resolve(path), fspath.Resolve(dir))
	return inside
}

func (o Options) home() string { return o.Env.Get("HOME") }
