// Package initscript runs a workflow's init_script for the environment that it sets.
//
// This is the one place where Gateloop starts a shell. The text is the user's own; nothing of an agent's reaches it.
package initscript

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"gateloop/executor/credentials"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
	"gateloop/internal/text"
)

const (
	timeLimit  = 30 * time.Minute
	sourceSize = 1 << 20
	separator  = "gateloop-init-script"
)

// wrapper prints the environment before and after the script, also if the script ends with exit.
// What the shell itself adds, such as SHLVL, is then no difference.
// `conda activate` needs the shell function that a login shell would have, so the first use of such a tool loads it.
const wrapper = `gateloop_script=$1 gateloop_env=$(command -v env)
set --
exec 9>&1 1>&2
"$gateloop_env" -0 >&9
gateloop_end() { gateloop_status=$?; printf '` + separator + `\000' >&9; "$gateloop_env" -0 >&9; exit $gateloop_status; }
trap gateloop_end EXIT
for gateloop_tool in conda mamba micromamba; do
	eval "$gateloop_tool() { unset -f $gateloop_tool; gateloop_hook $gateloop_tool; $gateloop_tool \"\$@\"; }"
done
gateloop_hook() {
	case $1 in
	conda) eval "$("${CONDA_EXE:-conda}" shell.posix hook)" ;;
	*) eval "$("${MAMBA_EXE:-$1}" shell hook --shell posix)" ;;
	esac
}
eval "$gateloop_script"
gateloop_end`

// turn lets one script run at a time: those of a batch share the user's checkout, and may install into it.
var turn = semaphore.NewWeighted(1)

// Run runs script in the folder dir, and returns what it changes in the environment env. An empty script changes nothing.
// The script is shell text, or the path of a shell script from start or else from dir, which is sourced. watch gets what it prints.
func Run(ctx context.Context, script, dir, start string, env environ.Changes, watch io.Writer) (environ.Changes, error) {
	if script == "" {
		return nil, nil
	}
	source, err := sourceOf(script, dir, start)
	if err != nil {
		return nil, fmt.Errorf("init_script: %w", err)
	}
	if err := turn.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("init_script: %w", err)
	}
	defer turn.Release(1)
	shell := "bash" // which has source
	if _, err := proc.LookPath(proc.Spec{Argv: []string{shell}, Env: env}); err != nil {
		shell, source = "/bin/sh", `source() { . "$@"; }`+"\n"+source
	}
	var printed bytes.Buffer
	output := proc.NewTail(2000)
	result, err := proc.Run(ctx, proc.Spec{
		Argv: []string{shell, "-c", wrapper, "init_script", source}, Dir: dir, Env: env,
		Stdout: &printed, Stderr: io.MultiWriter(output, watch), Timeout: timeLimit,
	})
	before, after, ended := strings.Cut(printed.String(), separator+"\x00")
	switch {
	case err != nil:
		return nil, fmt.Errorf("init_script: %w", err)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case result.Ending != proc.Exited:
		return nil, fmt.Errorf("init_script did not end within %s:\n%s", timeLimit, text.Plain(output.String()))
	case result.ExitCode != 0:
		return nil, fmt.Errorf("init_script failed with exit code %d:\n%s", result.ExitCode, strings.TrimSpace(text.Plain(output.String())))
	case !ended:
		return nil, errors.New("init_script ended without showing its environment; do not use exec in it")
	}
	return passed(changes(variables(before), variables(after)), env.Get(credentials.PassVariable)), nil
}

// sourceOf returns shell text. A script that is merely run could not change the environment, so it is sourced.
func sourceOf(script, dir, start string) (string, error) {
	argv, _ := proc.Split(script) // text with operators is not just a path
	for _, words := range [][]string{{script}, argv} {
		if len(words) == 0 || len(words) > 1 && !strings.ContainsAny(words[0], "/.") || strings.ContainsAny(script, "$*\n") {
			continue
		}
		for _, folder := range []string{start, dir} {
			file := words[0]
			if rest, ok := strings.CutPrefix(file, "~/"); ok {
				file = filepath.Join(os.Getenv("HOME"), rest)
			} else if !filepath.IsAbs(file) {
				file = filepath.Join(folder, file)
			}
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				return sourceFile(file, words[1:])
			}
		}
	}
	return script, nil
}

func sourceFile(file string, args []string) (string, error) {
	if slices.Contains([]string{".bat", ".cmd", ".ps1"}, strings.ToLower(filepath.Ext(file))) {
		return "", fmt.Errorf("%s is for Windows; give a shell script, or shell text", file)
	}
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	saved, err := io.ReadAll(io.LimitReader(f, sourceSize))
	if err != nil {
		return "", err
	}
	command := proc.Join(append([]string{file}, args...))
	content, err := text.Decode(saved)
	firstLine, _, _ := strings.Cut(string(content), "\n")
	switch {
	case err != nil || strings.HasPrefix(firstLine, "#!") && !slices.ContainsFunc(strings.Fields(firstLine), isShell):
		return command, nil // a program of another kind
	case !bytes.Equal(content, saved): // the shell would trip over CRLF or a byte order mark
		return proc.Join(append([]string{"set", "--"}, args...)) + "\n" + string(content), nil
	}
	return ". " + command, nil
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, filepath.Base(word))
}

func variables(printed string) map[string]string {
	vars := map[string]string{}
	for entry := range strings.SplitSeq(printed, "\x00") {
		if name, value, ok := strings.Cut(entry, "="); ok && !slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL"}, name) {
			vars[name] = value
		}
	}
	return vars
}

// passed marks the variables that env sets as meant for agents and checks, even if they are credentials.
func passed(env []string, passedBefore string) []string {
	names := strings.FieldsFunc(passedBefore, func(r rune) bool { return r == ',' })
	already := len(names)
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); credentials.MayWithhold(name, value) {
			names = append(names, name)
		}
	}
	if len(names) == already {
		return env
	}
	return append(env, credentials.PassVariable+"="+strings.Join(names, ","))
}

func changes(before, after map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, was := before[name]; !was || old != after[name] {
			env = append(env, name+"="+after[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, is := after[name]; !is {
			env = append(env, name)
		}
	}
	return env
}
