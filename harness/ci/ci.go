// Package ci renders a verdict for CI systems: SARIF, JUnit XML, GitHub annotations and a Markdown summary.
package ci

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/text"
)

// Files names the reports to write. An empty name writes none.
type Files struct {
	SARIF, JUnit string
	// Summary is appended to, as other steps of a job share it.
	Summary string
}

// Write writes the reports. version is Gateloop's.
func (f Files) Write(v record.Verdict, version string) error {
	return errors.Join(
		write(f.SARIF, os.O_TRUNC, func() ([]byte, error) { return SARIF(v, version) }),
		write(f.JUnit, os.O_TRUNC, func() ([]byte, error) { return JUnit(v) }),
		write(f.Summary, os.O_APPEND, func() ([]byte, error) { return []byte(Summary(v)), nil }),
	)
}

func write(path string, mode int, render func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	data, err := render()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// maxSummary stays under the 1 MiB at which GitHub drops a step's summary.
const maxSummary = 900 << 10

// Summary returns the Markdown report, with as many findings as fit.
func Summary(v record.Verdict) string {
	view, left := v.Verify(), ""
	for {
		page := view.Markdown() + left
		if len(page) <= maxSummary || len(view.Findings) == 0 {
			return "\n" + page
		}
		view.Findings = view.Findings[:len(view.Findings)/2]
		left = fmt.Sprintf("\nAnd %s more, which do not fit here. The output of `gateloop verify` has them all.\n",
			text.Count(len(v.Findings)-len(view.Findings), "finding"))
	}
}

// details returns all that a finding says, as plain text.
func details(f gates.Finding) string {
	parts := []string{f.Message}
	if f.Old != "" || f.New != "" {
		parts = append(parts, "Old:\n"+f.Old, "New:\n"+f.New)
	}
	parts = append(parts, f.Evidence...)
	if f.Waived != "" {
		parts = append(parts, f.Waived)
	} else if f.Fix != f.Message {
		parts = append(parts, f.Fix)
	}
	return text.Printable(strings.Join(parts, "\n"))
}

// severity returns the first word for a finding that blocks, the second for one that does not, and the third for a waived one.
func severity(f gates.Finding, words ...string) string {
	switch {
	case f.Blocking:
		return words[0]
	case f.Waived == "":
		return words[1]
	}
	return words[2]
}

// The escapes of GitHub's workflow commands.
var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations returns one GitHub workflow command for each finding.
func Annotations(v record.Verdict) string {
	const maxMessage, maxShown = 4000, 10 // GitHub's limits: for one annotation, and for those of one level in a step
	const rest = "The step's log and summary have it all."
	var b strings.Builder
	levels := map[string]int{}
	for _, f := range v.Findings {
		levels[severity(f, "error", "warning", "notice")]++
	}
	if max(levels["error"], levels["warning"], levels["notice"]) > maxShown {
		fmt.Fprintf(&b, "::notice title=Gateloop::There are %d findings, and GitHub shows only %d of each level. %s\n", len(v.Findings), maxShown, rest)
	}
	for _, f := range v.Findings {
		fmt.Fprintf(&b, "::%s title=%s", severity(f, "error", "warning", "notice"), escapeProperty.Replace(text.Line("Gateloop: "+f.Rule)))
		if f.File != "" {
			fmt.Fprintf(&b, ",file=%s", escapeProperty.Replace(text.Printable(f.File)))
			if f.Line > 0 {
				fmt.Fprintf(&b, ",line=%d", f.Line)
			}
		}
		message := details(f)
		if len(message) > maxMessage {
			message = text.Clip(message, maxMessage-100) + "\nThis is cut. " + rest
		}
		fmt.Fprintf(&b, "::%s\n", escapeData.Replace(message))
	}
	return b.String()
}
