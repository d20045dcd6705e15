package prompt

import (
	"fmt"
	"strings"

	"gateloop/gates"
	"gateloop/internal/text"
)

// Feedback is what the gate said of the last iteration.
type Feedback struct {
	Action gates.Action `json:"action"`
	// Findings are those that block.
	Findings []gates.Finding `json:"findings"`
	// Reuse is the innocent part of a patch that was rolled back.
	Reuse string `json:"reuse,omitempty"`
	// Open holds what was still wrong with the tree that a rollback returned to.
	Open []gates.Finding `json:"open,omitempty"`
}

// Bounds on feedback: past the first few failures, more text only buries them.
const (
	detailedFindings = 12
	listedFindings   = 60
	maxEvidence      = 2500
	// MaxReuse bounds Feedback.Reuse.
	MaxReuse = 40 << 10
)

// Section returns the part of a prompt that carries f.
func (f Feedback) Section() string {
	var b strings.Builder
	if f.Action == gates.Rollback {
		b.WriteString("\n# Your last attempt was rolled back\n\nIt did something forbidden, so the files are as they were before it. What was found in it:\n")
	} else {
		b.WriteString("\n# Your last attempt was not accepted\n\nIts edits are still in place, though the quoted context may not show them. Repair this:\n")
	}
	b.WriteString(Findings(f.Findings))
	if f.Reuse != "" {
		b.WriteString("\nNothing forbidden was found in this part of the attempt. It is undone too; make these edits again if they still serve:\n\n")
		b.WriteString(text.Fence("diff", f.Reuse))
	}
	if len(f.Open) > 0 {
		b.WriteString("\n# Still open in the files as they are now\n")
		b.WriteString(Findings(f.Open))
	}
	return b.String()
}

// Findings lists what an agent can act on, with places and messages.
// What only a person can answer is left out, so that nobody is invited to make it go away.
func Findings(findings []gates.Finding) string {
	var b strings.Builder
	n, lastFix := 0, ""
	for _, f := range findings {
		if f.Action == gates.Review {
			continue
		}
		if n++; n > listedFindings {
			continue
		}
		fmt.Fprintf(&b, "\n%d. %s", n, text.Line(f.Message))
		if f.Place() != "" {
			fmt.Fprintf(&b, " (%s)", text.Line(f.Place()))
		}
		b.WriteString("\n")
		if evidence := strings.Join(f.Evidence, "\n"); n <= detailedFindings && evidence != "" && f.Action != gates.Repack {
			b.WriteString("\n" + text.Fence("", text.Clip(evidence, maxEvidence)))
		}
		if f.Fix != lastFix {
			fmt.Fprintf(&b, "\n%s\n", text.Line(f.Fix))
			lastFix = f.Fix
		}
	}
	if n > listedFindings {
		fmt.Fprintf(&b, "\nAnd %d more.\n", n-listedFindings)
	}
	return b.String()
}
