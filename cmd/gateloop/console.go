package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gateloop/gates"
	"gateloop/trace"
	"gateloop/trace/text"
)

// console prints for people. Whatever it is given stays text: only its own styles reach the terminal.
type console struct {
	w               io.Writer
	terminal, color bool
}

func newConsole(f *os.File) *console {
	terminal := term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return &console{f, terminal, terminal && os.Getenv("NO_COLOR") == ""}
}

// styled is a word in a colour, as an argument of line.
type styled struct{ code, word string }

func bold(s string) styled { return styled{"1", s} }
func dim(s string) styled  { return styled{"2", s} }

// outcome colours a decision or a status by what it means.
func outcome[S ~string](s S) styled {
	switch string(s) {
	case string(gates.Finalize), "pass", "passed", "ok":
		return styled{"1;32", string(s)}
	case string(gates.Block), string(gates.Rollback), "fail", "failed", "problem":
		return styled{"1;31", string(s)}
	}
	return styled{"1;33", string(s)}
}

// pad widens s to a column.
func (s styled) pad(width int) styled { return styled{s.code, fmt.Sprintf("%-*s", width, s.word)} }

// line prints one line. Arguments that are not numbers cannot break it or steer the terminal.
func (c *console) line(format string, args ...any) { fmt.Fprintln(c.w, c.format(format, args...)) }

func (c *console) format(format string, args ...any) string {
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, int64, float64:
		case styled:
			if args[i] = oneLine(arg.word); c.color {
				args[i] = "\x1b[" + arg.code + "m" + oneLine(arg.word) + "\x1b[0m"
			}
		default:
			args[i] = oneLine(fmt.Sprint(arg))
		}
	}
	return fmt.Sprintf(format, args...)
}

// inert also breaks the commands that CI runners look for anywhere in a line.
var inert = strings.NewReplacer("\n", " ", "##[", "## [", "##vso[", "## vso[", "##teamcity[", "## teamcity[")

func oneLine(s string) string { return inert.Replace(text.Printable(s)) }

// quote prints up to limit lines of foreign text, each behind a bar, so that none can pass for a line of ours or of a CI runner's.
func (c *console) quote(indent, s string, limit int) {
	lines := strings.Split(strings.TrimRight(s, "\n"), "\n")
	for _, l := range lines[:min(len(lines), limit)] {
		c.line(indent+"%s %s", dim("│"), text.Clip(l, 400))
	}
	if len(lines) > limit {
		c.line(indent+"%s", dim("│ … "+text.Count(len(lines)-limit, "more line")))
	}
}

// report prints a command's result: v as JSON under --json, and else what show prints.
func report(c *cli.Context, v any, show func(*console)) error {
	if !c.Bool("json") {
		show(newConsole(os.Stdout))
		return nil
	}
	data, err := trace.Marshal(v)
	if err == nil {
		_, err = os.Stdout.Write(data)
	}
	return err
}
