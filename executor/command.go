package executor

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"gateloop/executor/proc"
	"gateloop/internal/fspath"
)

// maxArgument is Linux's limit on the size of one argument.
const maxArgument = 128<<10 - 1

// command is the argv of the user's own command line, with its placeholders still in it.
type command []string

func parseCommand(o Options) (command, error) {
	argv, err := proc.Split(o.Command)
	if err != nil {
		return nil, err
	}
	if strings.Contains(argv[0], "{repo}") || strings.Contains(argv[0], "{runDir}") {
		return argv, nil // there is no such folder yet
	}
	program, err := o.findProgram(argv[0])
	if err != nil && o.Repo != "" { // as the config, which lies there, means it
		if there, notThere := (Options{StartDir: o.Repo, Env: o.Env}).findProgram(argv[0]); notThere == nil {
			program, err = there, nil
		}
	}
	if p := presetRunning(argv[0]); err != nil && p != nil {
		if program = p.find(o.Env); program == "" {
			return nil, fmt.Errorf("%w; %s", err, p.install)
		}
	} else if err != nil {
		return nil, err
	}
	// A bare name stays, so that it is looked up in the PATH that the run sets.
	if strings.Contains(argv[0], "/") || err != nil {
		argv[0] = program
	}
	return argv, nil
}

func (c command) uses(placeholder string) bool {
	return slices.ContainsFunc(c, func(arg string) bool { return strings.Contains(arg, placeholder) })
}

// mayReopenOutput reports whether the command may print with `> /dev/stdout`, as scripts do.
// An agent CLI or a JavaScript runtime does not, and is what loses the end of its output on a pipe.
func (c command) mayReopenOutput() bool {
	return c.isUsersOwn() && !slices.Contains([]string{"node", "npx", "bun", "bunx", "deno"}, filepath.Base(c[0]))
}

// isUsersOwn reports whether there is a command, and its program is none of the known agent CLIs.
func (c command) isUsersOwn() bool { return c != nil && presetRunning(filepath.Base(c[0])) == nil }

// fill returns the argv with each placeholder replaced. What is filled in is never searched again.
func (c command) fill(r *call) ([]string, error) {
	replacer := strings.NewReplacer("{prompt}", r.PromptFile, "{task}", r.Task, "{repo}", r.Dir, "{runDir}", r.RunDir, "{agent}", r.Agent)
	argv := make([]string, len(c))
	for i, arg := range c {
		if argv[i] = replacer.Replace(arg); len(argv[i]) > maxArgument {
			return nil, fmt.Errorf("the task is too long for one argument (%d bytes); use {prompt} in place of {task}, or neither", len(argv[i]))
		}
	}
	// As a program's path does, a script's starts where the user did, unless the agent's folder has it.
	if proc.Script(argv) != "" && argv[1] == c[1] && !isRegular(fspath.From(r.Dir, argv[1])) {
		if script, err := filepath.Abs(fspath.From(r.StartDir, argv[1])); err == nil && isRegular(script) {
			argv[1] = script
		}
	}
	return argv, nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// clis returns the agent CLIs that the command names, itself or in a script that it runs.
// Confined without their state folders, they fail or hang.
func (c command) clis(o Options) (found []*preset) {
	text := strings.Join(c, " ")
	if program, err := o.findProgram(c[0]); err == nil && presetRunning(filepath.Base(c[0])) == nil {
		text += scriptText(program, "#!")
		if len(c) > 1 && strings.HasSuffix(program, "sh") {
			text += scriptText(fspath.From(o.StartDir, c[1]), "")
		}
	}
	separates := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./", r)
	}
	for word := range strings.FieldsFuncSeq(text, separates) {
		// npx takes a package's name: opencode-ai, @anthropic-ai/claude-code, @google/gemini-cli.
		name := strings.TrimSuffix(strings.TrimSuffix(word[strings.LastIndex(word, "/")+1:], "-ai"), "-cli")
		if p := presetNamed(name); p != nil && !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

// scriptText returns the start of a file that begins with prefix, less its comment lines.
func scriptText(path, prefix string) string {
	f, err := openRegular(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, 64<<10))
	if !bytes.HasPrefix(data, []byte(prefix)) {
		return ""
	}
	var text strings.Builder
	for line := range bytes.Lines(data) {
		if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("#")) {
			text.WriteString("\n" + string(line))
		}
	}
	return text.String()
}

// openRegular refuses a pipe or a device, on which a read could wait for ever.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}
