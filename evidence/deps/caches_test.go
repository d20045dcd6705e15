package deps

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/executor/proc"
)

func shell(t *testing.T, e *Env, script string) string {
	t.Helper()
	output, ok := e.run(t.Context(), []string{"sh", "-ec", script}, ".")
	if !ok {
		t.Fatalf("%s:\n%s", script, output)
	}
	return strings.TrimSpace(output)
}

func TestOnlyTheBaseFillsCaches(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{"Cargo.toml": "", "pom.xml": "", "build.gradle": ""})
	const each = `for c in "$npm_config_cache" "$npm_config_store_dir" "$PIP_CACHE_DIR" "$UV_CACHE_DIR" "$CARGO_TARGET_DIR" "$GOCACHE" "$CCACHE_DIR" ` +
		`"$SCCACHE_DIR" "$GOLANGCI_LINT_CACHE" "$STATICCHECK_CACHE" "$GRADLE_USER_HOME" "${MAVEN_OPTS##*=}"; do mkdir -p "$c"; cd "$c"; `
	const poison, look = each + "echo poison >entry; echo poison >more; done", each + "cat entry; test ! -e more; done | uniq -c"
	base, done := provision(t, root, nil, Options{})
	shell(t, base, each+"echo sound >entry; done")
	done()
	for range 2 {
		change, done := provision(t, root, files{"a": ""}, Options{})
		if got := shell(t, change, look); got != "12 sound" {
			t.Errorf("a change's caches start as %q", got)
		}
		shell(t, change, poison)
		agent, err := Provision(t.Context(), Request{Repo: change.req.Repo, Dir: t.TempDir(), Tree: change.req.Base, Base: change.req.Base, Agent: true})
		must(t, err)
		shell(t, agent, poison)
		agent.Close()
		done()
	}
	base, _ = provision(t, root, nil, Options{})
	if got := shell(t, base, look); got != "12 sound" {
		t.Errorf("the base's caches start as %q", got)
	}
}

func TestCleanEndsTheBasesStoredResult(t *testing.T) {
	t.Parallel()
	e, done := provision(t, gittest.New(t, files{"a": ""}), nil, Options{})
	done()
	before := baseCachesID(e.req.Repo)
	same := baseCachesID(e.req.Repo)
	if _, err := Clean(e.req.Repo); err != nil || same != before || baseCachesID(e.req.Repo) == before {
		t.Errorf("the id is %q, then %q, and %q after Clean (%v)", before, same, baseCachesID(e.req.Repo), err)
	}
}

func TestGoBuildsOfAChangeAreThrownAway(t *testing.T) {
	users := t.TempDir()
	t.Setenv("GOCACHE", users)
	t.Setenv("GOCACHEPROG", "false") // the user's own is never started
	project := files{"go.mod": "module m\n\ngo 1.22\n", "kept/a.go": "package kept", "other/a.go": "package other"}
	for i := range 10 { // fewer are not worth compiling ahead
		project[fmt.Sprintf("kept/%d.go", i)] = "package kept"
	}
	root := gittest.New(t, project)
	// The go command names each package that it has to compile.
	const build = "go build -v ./..."
	base, done := provision(t, root, nil, Options{})
	shell(t, base, build)
	done()
	change := files{"kept/a.go": "package kept\nconst A = 1", "other/a.go": "package other\nconst A = 1"}
	for _, want := range []string{"m/kept\nm/other", "m/other"} {
		e, done := provision(t, root, change, Options{})
		if got := shell(t, e, build+" 2>&1 | sort"); got != want {
			t.Errorf("compiled %q, want %q", got, want)
		}
		if _, err := proc.Confinement(); err == nil {
			shell(t, e, fmt.Sprintf("! touch %q/poison && ! mkdir -p %q/poison", users, e.Shared+"/go-build"))
		}
		done()
		e, done = provision(t, root, change, Options{})
		c, err := e.Command(t.Context(), []string{"go", "test", "-run", "X", "./kept"}, ".")
		must(t, err)
		e.Precompile(t.Context(), c.Spec)
		done()
	}
	e, _ := provision(t, root, files{"README": ""}, Options{})
	if got := shell(t, e, build); got != "" {
		t.Errorf("what the base has built is compiled again: %q", got)
	}
}

func TestCgoSeesAHeaderOutsideItsPackage(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{"go.mod": "module m", "a.go": "package m", "a.h": "", "include/b.h": ""})
	flags := func(edit files) string {
		e, done := provision(t, root, edit, Options{})
		defer done()
		return e.Vars.Get("CGO_CPPFLAGS")
	}
	base, one := flags(nil), flags(files{"include/b.h": "1"})
	if one == base || one == flags(files{"include/b.h": "2"}) || flags(files{"a.h": "1"}) != base {
		t.Errorf("the flags are %q on the base and %q after a change", base, one)
	}
}

func TestMavenInstallStaysInItsTree(t *testing.T) {
	users := t.TempDir()
	t.Setenv("MAVEN_OPTS", "-Dmaven.repo.local="+users)
	gittest.Write(t, users, files{"x/lib/maven-metadata-local.xml": "", "x/lib/1/lib-1.jar": "installed", "x/junit/4/junit-4.jar": " downloaded"})
	root := gittest.New(t, files{"pom.xml": ""})
	for range 2 {
		e, done := provision(t, root, files{"a": ""}, Options{})
		if got := shell(t, e, `cd "${MAVEN_OPTS##*=}/x"; cat lib/1/*.jar junit/4/*.jar; echo changed >lib/1/lib-1.jar`); got != "installed downloaded" {
			t.Errorf("the repository has %q", got)
		}
		done()
	}
	if got, _ := os.ReadFile(filepath.Join(users, "x/lib/1/lib-1.jar")); string(got) != "installed" {
		t.Errorf("the user's jar is %q", got)
	}
}
