package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/index"
)

// Removal holds what may show that a test or an assertion went because the behaviour that it pinned was meant to.
type Removal struct {
	// Topic holds the words of the test's name that say which behaviour that is, as opposed to which function.
	Topic string `json:"topic,omitempty"`
	// Refusal says that it expected an error.
	Refusal bool `json:"refusal,omitempty"`
	// Replacement is a new assertion, no weaker, on the same function and the same input or topic.
	Replacement string `json:"replacement,omitempty"`
}

// IsAbout reports whether text has a word of the topic, in any form.
func (r Removal) IsAbout(text string) bool {
	if r.Topic == "" {
		return false
	}
	terms, found := termsOf(text), false
	index.Words([]byte(r.Topic), func(_ []byte, term index.Term) { found = found || terms[term] })
	return found
}

func termsOf(text string) map[index.Term]bool {
	terms := map[index.Term]bool{}
	index.Words([]byte(text), func(_ []byte, term index.Term) { terms[term] = true })
	return terms
}

// plainWords tell nothing in a test's name.
const plainWords = "test spec case should must can does not the and for with without from into that when then its has have are all any one new old " +
	"work return give get make add use fix bug issue fail pass error correct right wrong value result basic simple handle"

// topic returns the words of a test's name that are neither plain nor those of its file or of the functions that it calls.
func (u *unit) topic() string {
	known := []string{plainWords, u.file.path}
	for _, c := range u.claims {
		known = append(known, c.names...)
	}
	terms := termsOf(strings.Join(known, " "))
	var words []string
	index.Words([]byte(u.ownName()), func(word []byte, term index.Term) {
		if len(word) > 2 && !terms[term] {
			words = append(words, strings.ToLower(string(word)))
		}
	})
	return strings.Join(words, " ")
}

// removal describes claims of u that went with no keeper.
func (p *pool) removal(u *unit, lost ...*claim) Removal {
	r := Removal{Topic: u.topic()}
	for _, old := range lost {
		r.Refusal = r.Refusal || old.raises
		for _, c := range p.fresh {
			if p.work++; p.work > 2*maxComparisons || r.Replacement != "" {
				break
			}
			available := !c.minor && c.live() && c.unit.role != helper && !p.used[c]
			isLenient := c.escapes > 0 || c.tolerance > max(old.tolerance, roundingError)
			strict := (c.strength == exact || c.raises || c.viaHelper) && !isLenient
			if old.minor || !available || !strict || len(missing(old.names, c.names)) == len(old.names) {
				continue
			}
			if sameInput(old, c) || c.unit.ownName() != u.ownName() && c.unit.file.path == u.file.path && r.IsAbout(c.unit.ownName()) {
				r.Replacement = clip(c.unit.file.quote(c.text()))
			}
		}
	}
	return r
}

// sameInput reports whether c has all of old's values but those of the outcome: an answer, or an error and its message.
func sameInput(old, c *claim) bool {
	values := old.values()
	lacking := missing(values, c.values())
	shared := slices.DeleteFunc(missing(values, lacking), func(value string) bool { return oneOf(value, "0", "1", `"`) })
	return len(shared) > 0 && len(lacking) <= 1+btoi(old.raises)
}
