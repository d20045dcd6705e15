package checks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence/deps"
)

// ignoring returns a project whose test.sh has these tests, a command each, and in which git ignores all that the user's script makes.
func ignoring(t *testing.T, tests []string, tracked, users string, options Options) *project {
	t.Helper()
	script := "echo 'TAP version 13'; n=0\n" + `t() { n=$((n+1)); if out=$( (eval "$1") 2>&1); then echo "ok $n - t$n"; ` +
		`else printf 'not ok %s - t%s\n  ---\n  message: %s\n  ...\n' $n $n "$out"; bad=1; fi; }` + "\n"
	for _, test := range tests {
		script += "t '" + test + "'\n"
	}
	p := newProject(t, "-- .gitignore --\n.env*\n*.local\n/data\n/bin\n/tmp\n/made\n/src/keys\n*.log\n-- test.sh --\n"+script+"echo 1..$n; exit ${bad:-0}\n"+tracked, options)
	shell(t, p.root, users)
	return openProject(t, p.root, options)
}

// runsOfBase returns the base's result for a new runner, and the names of the runs that it took.
func (p *project) runsOfBase() (run Run, started []string) {
	p.Helper()
	again := openProject(p.T, p.root, p.options)
	again.Follow(func(line string, ended bool) {
		if name, _, _ := strings.Cut(strings.TrimPrefix(line, "sh test.sh "), ":"); !ended {
			started = append(started, name)
		}
	})
	p.Runner = again.Runner
	return again.onBase("sh test.sh"), started
}

const secretValue = "q8Zr4Lm" + "2Vx9Tb7Kd"

func TestWhatTheBaseFailsWithoutIsBroughtAlong(t *testing.T) {
	const clutter = "echo x >other.local; echo y >app.log; echo TOKEN=" + secretValue + " >.env.production\n"
	for name, c := range map[string]struct{ test, tracked, users, note string }{
		"variables":               {`. ./.env && test "$REGION" = north`, "", "echo REGION=north >.env", "your .env."},
		"a file that is not read": {"test -e a.local", "", "echo 1 >a.local", "your a.local."},
		"two files":               {"cat a.local b.local >/dev/null 2>&1", "", "echo 1 | tee a.local b.local", "your a.local, b.local."},
		"an empty folder":         {"touch tmp/x", "", "mkdir tmp", "your tmp."},
		"a link":                  {"cat .env", "", "echo A=1 >.env.dev; ln -s .env.dev .env", "your .env, .env.dev."},
		"beside a credential":     {"cat data/a.csv", "", "mkdir data; echo 1 >data/a.csv; echo " + secretValue + " >data/x.key", "your data/a.csv."},
		"in a large folder":       {"cat data/a.csv", "", "mkdir data; echo 1 >data/a.csv; truncate -s 1G data/big", "your data/a.csv."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ignoring(t, []string{"true", c.test}, c.tracked, clutter+c.users, Options{})
			run, _ := p.runsOfBase()
			if p.expect(run, Pass, true); len(run.Notes) != 1 || !strings.Contains(run.Notes[0], c.note) {
				t.Errorf("the notes are %q, want %q", run.Notes, c.note)
			}
			p.expect(p.check("sh test.sh", "-- new.txt --\nx\n"), Pass, true)
			if _, started := p.runsOfBase(); len(started) > 0 {
				t.Errorf("the next run starts %q", started)
			}
		})
	}
}

func TestWhatIsNotSafeToBringAlongIsNamedWithItsRemedy(t *testing.T) {
	for name, c := range map[string]struct{ test, users, want string }{
		"a credential":         {`. ./.env && test -n "$API_TOKEN"`, "echo API_TOKEN=" + secretValue + " >.env", `(API_TOKEN). To give it to the agent and the checks, add to gateloop.json: "carry": ["kept", ".env"]`},
		"its very value":       {`. ./.env 2>/dev/null; echo bad API_TOKEN; test ${#API_TOKEN} = 16`, "echo API_TOKEN=" + secretValue + " >.env", `"carry": ["kept", ".env"]`},
		"a key":                {"grep 4L data/a.key", "mkdir data; echo " + secretValue + " >data/a.key", `"carry": ["kept", "data/a.key"]`},
		"a key among sources":  {"grep 4L src/keys/a.key", "mkdir src/keys; echo " + secretValue + " >src/keys/a.key", `"carry": ["kept", "src/keys/a.key"]`},
		"a link to a key":      {"grep 4L .env", `echo API_TOKEN=` + secretValue + ` >../env; ln -s "$PWD/../env" .env`, `"carry": ["kept", ".env"]`},
		"something very large": {"ls data/big", "mkdir data; truncate -s 1G data/big", `"carry": ["kept", "data"]`},
		"a program":            {"bin/app", `mkdir bin; printf '#!/bin/sh\n' >bin/app; chmod +x bin/app`, `"setup"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			leak := filepath.Join(t.TempDir(), "seen")
			test := strings.Replace(c.test, ". ./.env 2>/dev/null", `API_TOKEN=$(cut -d= -f2 .env 2>/dev/null)`, 1)
			tests := []string{"grep -Rs q8Zr4L[m] . >>" + leak + "; true", test, "echo its own fault; false"}
			p := ignoring(t, tests, "-- src/a.txt --\n", c.users, Options{Deps: deps.Options{Carry: []string{"kept"}, AllowWrite: []string{filepath.Dir(leak)}}})
			run, _ := p.runsOfBase()
			if len(run.Lacks) != 1 || !strings.Contains(run.Lacks[0].Text, c.want) || !strings.HasPrefix(run.Lacks[0].Text, "t2 fails without") {
				t.Errorf("it lacks %q, want t2 and %s", run.Lacks, c.want)
			}
			if seen, err := os.ReadFile(leak); err != nil || len(seen) > 0 {
				t.Errorf("a tree had the credential: %s %v", seen, err)
			}
		})
	}
}

func TestAnOldFailureCostsOneTrialOnceAndAGreenBaseNone(t *testing.T) {
	const users = "echo API_TOKEN=" + secretValue + " >.env; echo 1 >a.local"
	for name, c := range map[string]struct {
		test, users string
		want        []string
	}{
		"green":              {"true", users, []string{"on the base"}},
		"nothing is ignored": {"false", "echo >a.log", []string{"on the base"}},
		"red":                {"cat .env a.local >/dev/null 2>&1; echo got 1; false", users, []string{"on the base", "on the base, with your ignored files"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ignoring(t, []string{c.test}, "", c.users, Options{})
			run, started := p.runsOfBase()
			started = slices.DeleteFunc(started, func(name string) bool { return strings.HasPrefix(name, "retry") }) // for this machine's credentials
			if !slices.Equal(started, c.want) || len(run.Lacks)+len(run.Notes) > 0 {
				t.Errorf("it ran %q, lacks %q and notes %q", started, run.Lacks, run.Notes)
			}
			if _, started := p.runsOfBase(); len(started) > 0 {
				t.Errorf("the next run starts %q", started)
			}
		})
	}
}

func TestAFileThatGainsACredentialIsNoLongerCopied(t *testing.T) {
	p := ignoring(t, []string{"cat .env"}, "", "echo A=1 >.env", Options{})
	run, _ := p.runsOfBase()
	p.expect(run, Pass, true)
	shell(t, p.root, "echo API_TOKEN="+secretValue+" >>.env")
	if run, _ = p.runsOfBase(); run.Status != Fail || len(run.Lacks) != 1 {
		t.Errorf("the base is %s, and lacks %q", run.Status, run.Lacks)
	}
}

func TestAHoldoutIsNeverTried(t *testing.T) {
	p := ignoring(t, []string{"cat data/exam"}, "", "mkdir data; echo 1 >data/exam", Options{})
	p.options.Deps.Hide = []string{filepath.Join(p.root, "data")}
	if run, started := p.runsOfBase(); run.Status != Fail || slices.Contains(started, "on the base, with your ignored files") {
		t.Errorf("the base is %s after %q", run.Status, started)
	}
}

func TestAWithheldVariableIsALackOfTheBase(t *testing.T) {
	options := Options{Deps: deps.Options{Env: []string{"SERVICE_TOKEN=" + secretValue}}}
	run, _ := ignoring(t, []string{`test -n "$SERVICE_TOKEN"`}, "", "", options).runsOfBase()
	if len(run.Lacks) != 1 || !strings.Contains(run.Lacks[0].Text, `"pass_env": ["SERVICE_TOKEN"]`) {
		t.Errorf("it lacks %q", run.Lacks)
	}
}

func TestANewFailureThatNamesAnIgnoredFileSaysSo(t *testing.T) {
	p := ignoring(t, []string{"test ! -e on || cat a.local"}, "", "echo 1 >a.local", Options{})
	p.runsOfBase()
	if run := p.check("sh test.sh", "-- on --\n1\n"); !strings.Contains(run.Detail, `"carry": ["a.local"]`) {
		t.Errorf("the detail is %q", run.Detail)
	}
}

func TestMissingVersion(t *testing.T) {
	for output, want := range map[string]string{
		"rbenv: version `3.1.4' is not installed (set by /x/.ruby-version)\n": "rbenv install 3.1.4",
		"No version is set for command node\n":                                "asdf install",
		"expected \"rbenv: version `1' is not installed\"\n":                  "",
	} {
		if got := missingVersion(output); got != want {
			t.Errorf("%q gives %q, want %q", output, got, want)
		}
	}
}
