package deps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/internal/text"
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

// interpreter returns the Python that program is in dir, or nil if it is no Python 3.
func (in *Installed) interpreter(ctx context.Context, program, dir string) *interpreter {
	in.mu.Lock()
	defer in.mu.Unlock()
	key := [2]string{program, dir}
	python, asked := in.interpreters[key]
	if asked || program == "" {
		return python
	}
	python = in.describe(ctx, program, dir)
	for _, known := range in.interpreters {
		if python != nil && known != nil && known.prefix == python.prefix && known.base == python.base {
			python = known
		}
	}
	if ctx.Err() == nil {
		in.interpreters[key] = python
	}
	return python
}

// describe asks a Python about itself. Through a version manager that takes a tenth of a second,
// so the answer is kept while nothing that chooses or makes up the interpreter changes.
func (in *Installed) describe(ctx context.Context, program, dir string) *interpreter {
	choice := sha256.New()
	fmt.Fprintf(choice, "%q\n", pythonVars())
	StampFiles(choice, program, envOr("PYENV_ROOT", home(".pyenv"))+"/version", home(".tool-versions"), home(".config/mise/config.toml"))
	for at := filepath.Join(in.repo.Root, dir); at != "/"; at = filepath.Dir(at) {
		StampFiles(choice, at+"/.python-version", at+"/.tool-versions", at+"/mise.toml", at+"/.mise.toml")
	}
	state := func(answer string) string {
		var stamps strings.Builder
		if p := parseInterpreter(answer); p != nil {
			StampFiles(&stamps, append([]string{p.base, p.prefix + "/pyvenv.cfg", filepath.Join(p.userBin, "../lib", p.library, "site-packages")}, p.sites...)...)
		}
		return fmt.Sprintf("%x %x", choice.Sum(nil), mix(stamps.String()))
	}
	answer, _ := in.answer(program+"\x00"+dir, state, func() (string, bool) {
		_, answer, _ := strings.Cut(in.ask(ctx, dir, program, "-Bc", describePython), "\ngateloop\n")
		return answer, parseInterpreter(answer) != nil
	})
	return parseInterpreter(answer)
}

// pythonVars returns the inherited variables that choose a Python or steer its imports.
func pythonVars() []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(os.Environ())), func(v string) bool {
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
func (in *Installed) ask(ctx context.Context, dir string, argv ...string) string {
	for dir != "." && !exists(filepath.Join(in.repo.Root, dir)) {
		dir = path.Dir(dir)
	}
	out := proc.NewTail(64 << 10)
	spec := proc.Spec{Argv: argv, Dir: filepath.Join(in.repo.Root, dir), Stdout: out, Timeout: probeTimeout, Confine: proc.NewPolicy(in.repo.Root)}
	if result, err := proc.Run(ctx, spec); err != nil || result.ExitCode != 0 {
		return ""
	}
	return out.String()
}

// has reports whether a module is installed.
func (p *interpreter) has(module string) bool {
	return slices.ContainsFunc(p.path, func(site string) bool {
		return exists(filepath.Join(site, module)) || exists(filepath.Join(site, module+".py"))
	})
}
