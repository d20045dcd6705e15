package apply

import (
	"cmp"
	"regexp"
	"strings"

	"gateloop/harness/record"
	"gateloop/internal/prose"
	"gateloop/internal/text"
)

const (
	// bodyWidth is where the body of a commit wraps.
	bodyWidth = 72
	// maxPart bounds each text in it.
	maxPart = 8000
)

// Subject returns the line that stands for the whole work.
func (w Work) Subject() string {
	return cmp.Or(prose.Subject(w.Publisher()(w.Task)), prose.Subject("Apply the run "+w.TaskID))
}

// Message returns the message for a commit of the whole work.
func (w Work) Message() string { return w.message(nil) }

// message returns the message for a commit of what is new since a delivery, or with none of the whole work.
func (w Work) message(since *record.Delivery) string {
	public := w.Publisher()
	wrap := func(s string, width int) string { return prose.Wrap(text.Clip(public(s), maxPart), width) }
	agents := func(title, s string) string {
		if s = prose.Disarm(wrap(s, bodyWidth-len(quoted))); s == "" {
			return ""
		}
		return title + "\n" + quoted + strings.ReplaceAll(s, "\n", "\n"+quoted)
	}
	parts, replies := []string{w.Subject(), wrap(beyondSubject(public(w.Task)), bodyWidth)}, w.Heard()
	if since != nil {
		parts, replies = []string{prose.Subject("Follow up on: " + w.Subject())}, replies[min(since.Replies, len(replies)):]
		if len(replies) > 0 && replies[0].Question == "" && saysWhat(replies[0].Text) {
			asked := public(replies[0].Text)
			parts = []string{prose.Subject(asked), wrap(beyondSubject(asked), bodyWidth), wrap("This follows up on: "+w.Subject(), bodyWidth)}
			replies = replies[1:]
		}
	}
	for _, r := range replies {
		parts = append(parts, agents("The agent said:", r.Question), "Reply:\n"+wrap(r.Text, bodyWidth))
	}
	parts = append(parts, agents("The agent's summary, which is its own claim:", w.Said()))
	if since != nil && since.Tree == w.Tree { // only an exam can be new
		parts = []string{"Add the examiner's tests", wrap("They were written apart from the change, which passes them: "+w.Subject(), bodyWidth)}
	}
	return w.withTrailers(parts)
}

// withTrailers joins a subject and paragraphs into a message, less those that are empty.
func (w Work) withTrailers(parts []string) string {
	var message strings.Builder
	for _, part := range parts {
		for line := range strings.Lines(part) {
			if message.Len() > 0 && speaksToGit.MatchString(line) {
				message.WriteString("    ")
			}
			message.WriteString(strings.TrimRight(line, " \n") + "\n")
		}
		if part != "" {
			message.WriteString("\n")
		}
	}
	message.WriteString("Gateloop-Run: " + w.TaskID + "\nGateloop-Decision: " + w.Outcome() + "\n")
	if review := w.Review(); review != nil {
		message.WriteString("Gateloop-Review: " + text.Clip(text.Line(w.Publisher()(review.String())), 500) + "\n")
	}
	return message.String()
}

// saysWhat reports whether a reply can stand as a subject, which one such as "go on" cannot.
func saysWhat(reply string) bool {
	const fewestWords, fewestBytes = 3, 20 // some languages have no spaces
	subject := prose.Subject(reply)
	return len(strings.Fields(subject)) >= fewestWords || len(subject) >= fewestBytes
}

// beyondSubject returns what a body needs of a text: all of it, less a first line that its subject says in full.
func beyondSubject(s string) string {
	s = strings.TrimSpace(s)
	first, rest, _ := strings.Cut(s, "\n")
	subject := prose.Subject(s)
	if plain := strings.ReplaceAll(prose.Wrap(first, len(first)), "`", ""); strings.TrimRight(plain, ".:") == subject {
		return rest
	}
	return s
}

// quoted starts each line of an agent's, so that none can be a trailer.
const quoted = "> "

var (
	// speaksToGit matches a line that would pass for a trailer of ours, a comment, or the start of a patch, which ends a message.
	speaksToGit = regexp.MustCompile(`^(?i:Gateloop-|#|---|diff -|Index: )`)
	// vouches matches a trailer that speaks for Gateloop, for CI or for a person.
	vouches = regexp.MustCompile(`(?i)^\s*(Gateloop-[\w-]*|skip-checks|[\w-]+-by)\s*:\s*(.*)`)
)

// reword returns the message of a commit of the agent's as it may go under the user's name. It may credit co-authors, and sign off as its author.
func (w Work) reword(message, author string) string {
	var out strings.Builder
	for line := range strings.Lines(prose.Disarm(text.Printable(w.Publisher()(message)))) {
		if m := vouches.FindStringSubmatch(line); m != nil {
			key, person := strings.ToLower(m[1]), strings.TrimSpace(m[2])
			if own := key == "co-authored-by" || key == "signed-off-by" && person == author; !own {
				out.WriteString(quoted)
			}
		}
		out.WriteString(line)
	}
	return out.String()
}
