package front

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gateloop/gates"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Console prints for people. Whatever it is given stays text: only its own styles reach the terminal.
type Console struct {
	Out             io.Writer
	Terminal, color bool
}

// NewConsole returns the console that prints to f.
func NewConsole(f *os.File) *Console {
	terminal := term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return &Console{f, terminal, terminal && os.Getenv("NO_COLOR") == ""}
}

// Styled is a word in a colour, as an argument of line.
type Styled struct{ code, word string }

// Bold stresses s.
func Bold(s string) Styled { return Styled{"1", s} }

// Dim plays s down.
func Dim(s string) Styled { return Styled{"2", s} }

// Outcome colours a decision or a status by what it means.
func Outcome[S ~string](s S) Styled {
	switch string(s) {
	case string(gates.Finalize), "pass", "passed", "ok":
		return Styled{"1;32", string(s)}
	case string(gates.Block), string(gates.Rollback), "fail", "failed", "problem":
		return Styled{"1;31", string(s)}
	}
	return Styled{"1;33", string(s)}
}

// Pad widens s to a column.
func (s Styled) Pad(width int) Styled { return Styled{s.code, fmt.Sprintf("%-*s", width, s.word)} }

// Line prints one line. Arguments that are not numbers cannot break it or steer the terminal.
func (c *Console) Line(format string, args ...any) { fmt.Fprintln(c.Out, c.Format(format, args...)) }

// Format returns what Line would print.
func (c *Console) Format(format string, args ...any) string {
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, int64, float64:
		case Styled:
			if args[i] = oneLine(arg.word); c.color {
				args[i] = "\x1b[" + arg.code + "m" + oneLine(arg.word) + "\x1b[0m"
			}
		default:
			args[i] = oneLine(fmt.Sprint(arg))
		}
	}
	return fmt.Sprintf(format, args...)
}

// inert breaks the commands that CI runners look for anywhere in a line.
var inert = strings.NewReplacer("##[", "## [", "##vso[", "## vso[", "##teamcity[", "## teamcity[")

func oneLine(s string) string { return inert.Replace(strings.ReplaceAll(text.Printable(s), "\n", " ")) }

// Quote prints up to limit lines of foreign text, each behind a bar, so that none can pass for a line of ours or of a CI runner's.
func (c *Console) Quote(indent, s string, limit int) {
	lines := strings.Split(strings.TrimRight(s, "\n"), "\n")
	for _, l := range lines[:min(len(lines), limit)] {
		c.Line(indent+"%s %s", Dim("│"), text.Clip(l, 400))
	}
	if len(lines) > limit {
		c.Line(indent+"%s", Dim("│ … "+text.Count(len(lines)-limit, "more line")))
	}
}

// QuoteWhole is Quote with nothing cut.
func (c *Console) QuoteWhole(indent, s string) {
	for l := range strings.SplitSeq(strings.TrimRight(s, "\n"), "\n") {
		c.Line(indent+"%s %s", Dim("│"), l)
	}
}

// Notes prints what a reader should know beside a result.
func (c *Console) Notes(notes ...string) {
	for _, note := range notes {
		if note != "" {
			c.Line("  %s %s", Dim("note:"), note)
		}
	}
}

// Report prints a command's result: v as JSON under --json, and else what show prints. If the command failed with err, it only returns that.
func Report(c *cli.Context, v any, err error, show func(*Console)) error {
	if err != nil {
		return err
	} else if !c.Bool("json") {
		show(NewConsole(os.Stdout))
		return nil
	}
	return Print(trace.Marshal(v))
}

// Print writes data to standard output as it is, unless making it failed with err.
func Print(data []byte, err error) error {
	if err == nil {
		_, err = os.Stdout.Write(data)
	}
	return err
}

// ScreenSize returns the size of the terminal at f, or a usual one.
func ScreenSize(f *os.File) (columns, rows int) {
	columns, rows, err := term.GetSize(int(f.Fd()))
	if err != nil || columns <= 0 || rows <= 0 {
		return 80, 24
	}
	return columns, rows
}

// Fit cuts a line so that it does not wrap.
func Fit(line string, columns int) string {
	for i, r := range line {
		if columns--; r > 0x10ff { // may take two columns
			columns--
		}
		if columns <= 0 {
			return line[:i]
		}
	}
	return line
}
