package proof

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
)

// This file disturbs the text of a test, so that a run which really executes it must end otherwise.

const (
	planted     = "gateloop-planted-failure" // what a planted failure prints
	plantedExit = 97
	renamed     = "Renamed" // is added to a test's name
)

// failureFor returns how to make the tests of a file fail, or the zero value.
func failureFor(file, content string) runner.Failure {
	f, ext := runner.Failure{}, path.Ext(file)
	if ext == "" && namesShell(content) {
		ext = ".sh"
	}
	for _, l := range registry.Known {
		if slices.Contains(l.Runners.Extensions, ext) {
			f = cmp.Or(f, l.Runners.Tests.Failure)
		}
	}
	f.Statement = strings.NewReplacer("MESSAGE", planted, "CODE", strconv.Itoa(plantedExit)).Replace(f.Statement)
	return f
}

// namesShell reports whether a script's first line says that a shell runs it.
func namesShell(content string) bool {
	first, _, _ := strings.Cut(content, "\n")
	return strings.HasPrefix(first, "#!") && strings.HasSuffix(strings.TrimSpace(first), "sh")
}

var loading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(?:\.|source|load|import|use|require|require_relative|(?:require|include)_once|include|dofile)[ (]` +
		`|from \S+ import |\} from )|^(?:const|let|var|local|\})[^=]*= *(?:await import|require|dofile)\b`)
})

// stopsAtErrors finds a shell script's `set -e`.
var stopsAtErrors = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(set|#!\S*sh) +(-[a-z]*e|-o errexit)`) })

// plantAtStart returns a test file that fails once the code under test has loaded, which is one of the sources if it names them.
// It returns content itself if it finds no place for that.
func plantAtStart(file, content string, sources []string) string {
	f := failureFor(file, content)
	if f.Statement == "" {
		return content
	}
	if f.Opening != "" {
		return regexp.MustCompile(f.Opening).ReplaceAllString(content, "${0}"+f.Statement)
	}
	if stopsAtErrors().MatchString(content) { // it must fail as its assertions do, which loaded code can switch off
		f.Statement = "(" + f.Statement + ")"
	}
	lines := strings.Split(content, "\n")
	at, best := -1, 0
	for i, line := range lines {
		// The last load will do, but not one inside a function that may never be called.
		if rank := 1 + btoi(indentation(line) == "") + 2*btoi(namesOneOf(line, sources)); rank >= best && loading().MatchString(line) {
			at, best = i, rank
		}
	}
	if at < 0 {
		return content
	}
	indent := indentation(lines[at])
	for open := 0; at < len(lines)-1; at++ {
		line := strings.TrimLeft(lines[at], "} \t")
		open += strings.Count(line, "(") + strings.Count(line, "{") - strings.Count(line, ")") - strings.Count(line, "}")
		if closes := strings.HasPrefix(strings.TrimSpace(lines[at]), "}"); (open <= 0 || closes) && !strings.HasSuffix(strings.TrimSpace(line), `\`) {
			break
		}
	}
	return strings.Join(slices.Insert(lines, at+1, indent+f.Statement), "\n")
}

var (
	lastExit = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(?:sys\.|process\.)?exit\b.*\s*\z`) })
	// ownEnd finds how a script may end with success before its last line.
	ownEnd = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)exit\b[ (]*(?:[^1-9 (]|$)|\b(?:exec|return|quit)\b`)
	})
	lastAssertion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(?:assert|test |\[).*\s*\z`) })
)

// plantAtEnd returns a script that fails when all its tests have run, or content itself if that is no script.
func plantAtEnd(file, content string) string {
	f := failureFor(file, content)
	if f.Statement == "" || f.Opening != "" {
		return content
	}
	end := len(content)
	if at := lastExit().FindStringIndex(content); at != nil {
		end = at[0]
	}
	return content[:end] + "\n" + f.Statement + "\n" + content[end:]
}

// passesOnlyAtItsEnd reports whether a script ends with an assertion, and has no way to succeed before that.
func passesOnlyAtItsEnd(content string) bool {
	return lastAssertion().MatchString(content) && !ownEnd().MatchString(content)
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// namesOneOf reports whether text has the name of one of the files, less its extension.
func namesOneOf(text string, files []string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		return strings.Contains(text, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	})
}

// spellings returns how the text of a test may have its name: whole, or without suites, cases and parameters.
func spellings(name string) []string {
	found := []string{name}
	if i := strings.LastIndex(name, " > "); i >= 0 {
		found = append(found, name[i+len(" > "):])
	} else if parts := segments(name); len(parts) > 0 && !strings.Contains(name, " ") {
		found = append(found, parts[len(parts)-1], parts[0])
	}
	// A test with no name is known by its number.
	return slices.DeleteFunc(slices.Compact(found), func(s string) bool { return strings.Trim(s, "0123456789") == "" })
}

// renameTest returns content with another name for a test: where that ends a quoted text, or else where it stands as a word.
// Paths, variables and the lines that load code stay as they are.
func renameTest(content, name string) string {
	if !strings.Contains(content, name) || strings.Contains(content, "$"+name) || strings.Contains(content, "${"+name) {
		return content
	}
	for _, ends := range []string{"\"'`", " \t\r\n(;,\\"} {
		var out strings.Builder
		for line := range strings.Lines(content) {
			if loading().MatchString(line) {
				out.WriteString(line)
				continue
			}
			for {
				before, after, found := strings.Cut(line, name)
				if out.WriteString(before); !found {
					break
				}
				out.WriteString(name)
				starts := before == "" || strings.ContainsAny(before[len(before)-1:], " \t\"'`")
				if line = after; starts && after != "" && strings.ContainsAny(after[:1], ends) {
					out.WriteString(renamed)
				}
			}
		}
		if out.Len() > len(content) {
			return out.String()
		}
	}
	return content
}
