package python

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/executor/proc"
	"gateloop/internal/text"
	"gateloop/trace"
)

const probeTimeout = time.Minute

// interpreter is one of the user's Python environments.
type interpreter struct {
	program string // as it calls itself
	base    string // the real program behind it
	library string // its folder under lib: "python3.12"
	prefix  string
	userBin string
	sites   []string // where packages are installed
	path    []string // all of sys.path
}

// describePython imports nothing that a file in the working directory could stand in for.
const describePython = `import os, site, sys
name = "%s%d.%d" % ("pypy" if sys.implementation.name == "pypy" else "python", *sys.version_info[:2])
name += "t" * ("t" in sys.abiflags)
base = os.path.join(sys.base_prefix, "bin", name)
known = site.getsitepackages() + [site.getusersitepackages()]
print("", "gateloop", sys.executable, os.path.realpath(base if os.path.exists(base) else sys.executable), name, sys.prefix,
      os.path.join(site.getuserbase(), "bin"), ":".join(p for p in sys.path if p in known), ":".join(sys.path[1:]), sep="\n")`

// knownPythons is what has been asked about those of one checkout.
type knownPythons struct {
	mu           sync.Mutex
	interpreters map[[2]string]*interpreter // by program and folder; nil if it does not work
	managed      sync.Map                   // by folder: the function that gives what Poetry or Pipenv keeps for it
}

// interpreterAt returns the Python that program is in dir, or nil if it is no Python 3. One environment has one value.
func interpreterAt(ctx context.Context, c *toolchain.Checkout, program, dir string) *interpreter {
	known, key := toolchain.StateOf[knownPythons](&c.Known), [2]string{program, dir}
	known.mu.Lock()
	defer known.mu.Unlock()
	python, asked := known.interpreters[key]
	if asked || program == "" {
		return python
	}
	python = describe(ctx, c, program, dir)
	for _, other := range known.interpreters {
		if python != nil && other != nil && other.prefix == python.prefix && other.base == python.base {
			python = other
		}
	}
	if known.interpreters == nil {
		known.interpreters = map[[2]string]*interpreter{}
	}
	if ctx.Err() == nil {
		known.interpreters[key] = python
	}
	return python
}

// describe asks a Python about itself. Through a version manager that takes a tenth of a second,
// so the answer is kept while nothing that chooses or makes up the interpreter changes.
func describe(ctx context.Context, c *toolchain.Checkout, program, dir string) *interpreter {
	choosers := []string{program, c.UsersFolder("PYENV_ROOT", ".pyenv") + "/version", c.Home(".tool-versions"), c.Home(".config/mise/config.toml")}
	for at := range lang.Up(filepath.Join(c.Repo.Root, dir)) {
		choosers = append(choosers, at+"/.python-version", at+"/.tool-versions", at+"/mise.toml", at+"/.mise.toml")
	}
	choice := sha256.Sum256(fmt.Appendf(nil, "%q %s", choosingVars(c), toolchain.Stamps(choosers...)))
	state := func(answer string) string {
		var parts []string
		if p := parseInterpreter(answer); p != nil {
			parts = append([]string{p.base, p.prefix + "/pyvenv.cfg", filepath.Join(p.userBin, "../lib", p.library, "site-packages")}, p.sites...)
		}
		return fmt.Sprintf("%x %x", choice, toolchain.Hash(toolchain.Stamps(parts...)))
	}
	answer, _ := keptAnswer(c, program+"\x00"+dir, state, func() (string, bool) {
		_, answer, _ := strings.Cut(ask(ctx, c, dir, program, "-Bc", describePython), "\ngateloop\n")
		return answer, parseInterpreter(answer) != nil
	})
	return parseInterpreter(answer)
}

// choosingVars returns the inherited variables that choose a Python or steer its imports.
func choosingVars(c *toolchain.Checkout) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(c.Environ.List())), func(v string) bool {
		return !text.HasAnyPrefix(v, "PY", "ASDF_", "MISE_", "PATH=", "HOME=")
	})
}

func parseInterpreter(answer string) *interpreter {
	lines := strings.Split(answer, "\n")
	if len(lines) < 7 {
		return nil
	}
	return &interpreter{
		program: lines[0], base: lines[1], library: lines[2], prefix: lines[3], userBin: lines[4],
		sites: filepath.SplitList(lines[5]), path: filepath.SplitList(lines[6]),
	}
}

// ask returns what a program prints, run in the user's checkout with no right to write there.
func ask(ctx context.Context, c *toolchain.Checkout, dir string, argv ...string) string {
	for dir != "." && !toolchain.Exists(c.Root, dir) {
		dir = path.Dir(dir)
	}
	out := proc.NewTail(64 << 10)
	spec := proc.Spec{Argv: argv, Dir: filepath.Join(c.Root, dir), Env: c.Environ, Stdout: out, Timeout: probeTimeout, Confine: proc.NewPolicy(c.Root, c.Environ)}
	if result, err := proc.Run(ctx, spec); err != nil || result.ExitCode != 0 {
		return ""
	}
	return out.String()
}

// has reports whether a module is installed.
func (p *interpreter) has(module string) bool {
	return slices.ContainsFunc(p.path, func(site string) bool {
		return toolchain.Exists(site, module) || toolchain.Exists(site, module+".py")
	})
}

// answerAge is how long an answer is kept. It bounds the harm of what no state covers, such as a version manager that we do not know.
const answerAge = time.Hour

// keptAnswer returns the last answer to a question about the user's Pythons, if state gives the same line for it as then.
// Otherwise it asks. A failure is not kept.
func keptAnswer(c *toolchain.Checkout, question string, state func(answer string) string, ask func() (string, bool)) (string, bool) {
	file := filepath.Join(c.Repo.CacheDir, "deps", "pythons", fmt.Sprintf("%x", toolchain.Hash(question)))
	if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) < answerAge {
		if then, answer, whole := strings.Cut(toolchain.Read(file), "\n"); whole && state(answer) == then {
			return answer, true
		}
	}
	answer, ok := ask()
	if ok {
		_ = trace.WriteFile(file, []byte(state(answer)+"\n"+answer)) // or it is asked again
	}
	return answer, ok
}
