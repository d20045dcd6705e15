package proc

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/shlex"
)

const blanks = " \t\r\n"

// Split turns a command line into argv, with a POSIX shell's quoting and nothing else of a shell:
// variables, globs, "~" and "#" are plain text. An unquoted operator is an error.
func Split(command string) ([]string, error) {
	if !utf8.ValidString(command) || strings.ContainsRune(command, 0) {
		return nil, errors.New("the command is not UTF-8 text; put it in a script and name that")
	}
	mended, err := mend(strings.TrimLeft(command, blanks))
	if err != nil {
		return nil, err
	}
	argv, err := shlex.Split(mended)
	if err != nil {
		return nil, err
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command is empty; name a program to run")
	}
	return argv, nil
}

// mend refuses operators, which shlex cannot tell from quoted text, and rewrites what it would misread:
// it drops all after " #", and every backslash in double quotes.
func mend(command string) (string, error) {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(command); i++ {
		c, rest := command[i], command[i+1:]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
		case c == '\\' && rest == "":
			return "", errors.New("the command ends in a backslash; remove it, or put it in single quotes")
		case c == '\\' && (rest[0] == '\n' || strings.HasPrefix(rest, "\r\n")):
			i += 1 + strings.IndexByte(rest, '\n') // a continued line
			continue
		case c == '\\' && quote == '"' && !strings.ContainsRune("\"\\$`", rune(rest[0])):
			out.WriteByte('\\')
		case c == '\\':
			out.WriteByte('\\')
			i++
		case quote == '"':
		case c == '"' || c == '\'':
			quote = c
		case c == '#':
			out.WriteByte('\\')
		case (c == '\n' || c == '\r') && strings.TrimLeft(rest, blanks) == "":
			return out.String(), nil
		default:
			if op := operator(command[i:]); op != "" {
				return "", fmt.Errorf("the command has an unquoted %s, but it runs without a shell; "+
					"put the commands in a script and name that, or quote it if it is part of an argument", op)
			}
		}
		out.WriteByte(command[i])
	}
	if quote != 0 {
		return "", fmt.Errorf("the command has a %c quote that is never closed; close it, or put a backslash before it", quote)
	}
	return out.String(), nil
}

// operator names the shell operator that s starts with, if any.
func operator(s string) string {
	if s[0] == '\n' || s[0] == '\r' {
		return "newline"
	}
	for _, op := range []string{"&&", "||", ">>", "$(", "|", ">", "<", ";", "&", "`"} {
		if strings.HasPrefix(s, op) {
			return `"` + op + `"`
		}
	}
	return ""
}

// Join quotes argv as one command line that both [Split] and a POSIX shell read back as argv.
func Join(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		special := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=%@:,./", r)
		}
		// A shell takes a first word with "=" for a variable.
		if arg == "" || strings.ContainsFunc(arg, special) || i == 0 && strings.Contains(arg, "=") {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words[i] = arg
	}
	return strings.Join(words, " ")
}

// Script returns the file that argv gives an interpreter to run, as in `sh test.sh`, or "".
func Script(argv []string) string {
	if len(argv) < 2 || strings.HasPrefix(argv[1], "-") {
		return ""
	}
	switch strings.TrimRight(filepath.Base(argv[0]), "0123456789.") {
	case "sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl":
		return argv[1]
	}
	return ""
}
