package cheats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// A new branch has three marks of a special case: it selects an input that a test has, it gives an answer that the test has,
// and it bypasses general code. Code can have copied a test that was red on the base, so there two marks make a suspect.
// The change's own test may as well have copied the code, so there it takes all three.

// A suspect is code that may exist for the sake of some tests. It does if one of them fails once the copied values are changed.
type suspect struct {
	at    *lang.Node
	tests []suspicion
}

// A suspicion is what a suspect has in common with one test.
type suspicion struct {
	test          *test
	input, answer []value
}

// copied returns the values to change. Without its input a branch is not taken, which shows whether the test needs it at all.
func (s suspicion) copied() []value {
	if len(s.input) > 0 {
		return s.input
	}
	return s.answer
}

func (s suspicion) detail() string {
	switch {
	case len(s.answer) == 0:
		return "singles out " + show(s.input) + ", which a test uses"
	case len(s.input) == 0:
		return "gives " + show(s.answer) + ", which a test expects, without working it out"
	}
	return fmt.Sprintf("gives %s for %s, just as a test expects", show(s.answer), show(s.input))
}

// A caseFinder compares the branches that a change adds with the tests.
type caseFinder struct {
	*program
	// task is the task's text, in the form of a value's key.
	task     []byte
	removed  func() removed
	mentions func() map[string][]*lang.Node
	// vocabularies remembers isVocabulary, by a function or table and then by the spelling of a subject.
	vocabularies map[*lang.Node]map[string]bool
}

func (p *program) suspects() (found []suspect) {
	c := caseFinder{p, []byte(value{text: p.Task}.key()), sync.OnceValue(p.removedCode), sync.OnceValue(p.mentionsByName), map[*lang.Node]map[string]bool{}}
	add := func(s suspect) {
		if len(s.tests) > 0 {
			found = append(found, s)
		}
	}
	for f, t := range p.changed() {
		if len(found) >= maxFacts || f.knowsTests && !p.turnedGreen() {
			continue
		}
		if t.Op == lang.OpFunc {
			add(c.constantFunction(t))
		}
		for _, b := range p.branches(t) {
			add(c.specialCase(b))
		}
	}
	return found
}

func (c *caseFinder) specialCase(b branch) suspect {
	s := suspect{at: b.at}
	if b.table != nil {
		if b.inputs[0].subject = c.keyFor(b.table); b.inputs[0].subject == nil {
			return s
		}
	}
	var inputs [][]value
	for _, input := range b.inputs {
		inputs = append(inputs, input.constants...)
	}
	sought := c.copyable(b, slices.Concat(slices.Concat(inputs...), slices.Concat(b.answers...)))
	if len(sought) == 0 || !c.isNew(b) {
		return s
	}
	bypasses := c.bypasses(b)
	if !bypasses && !c.turnedGreen() || c.isVocabulary(b) || c.joinsDefault(b) {
		return s
	}
	for _, t := range c.testsWith(sought...) {
		input, answer := c.copyable(b, t.shares(inputs)), c.copyable(b, t.shares(b.answers))
		if show(answer) == show(input) { // one value is one mark
			answer = nil
		}
		selects, gives := len(input) > 0, len(answer) > 0
		two := selects && gives || bypasses && (selects || gives && !b.forEdge)
		if all := selects && gives && bypasses && !c.listsExceptions(b); all || two && t.wasRed {
			s.tests = append(s.tests, suspicion{t, input, answer})
		}
	}
	return s
}

// constantFunction suspects a function that gives one constant whatever its arguments are, or where it used to work the result out.
// If the constant is all that is left of it, even an edge value counts.
func (c *caseFinder) constantFunction(function *lang.Node) (s suspect) {
	body := function.Kid(1)
	s.at = body.Kid(slices.IndexFunc(body.Kids, isReturn))
	answers := c.answersOf(s.at)
	if len(answers) == 0 || nameOf(function) == "" || results(function)[0] != s.at || c.fills(s.at) || !c.fileOf(s.at).touches(s.at) {
		return s
	}
	replaces := c.removed().computing[nameOf(function)] || len(c.generalCodeOf(function).computed) > 0
	takesArguments := len(function.Kid(0).Kids) > 0
	answer, isOwnTestEnough := c.copyable(branch{at: s.at, body: body}, answers[0]), replaces && takesArguments
	isEmptied := replaces && takesArguments && s.at == body.Kid(0) && function.Within(lang.OpFunc) == nil
	if edge := answers[0]; isEmptied && len(edge) == 1 && edge[0].isEdge() && !c.inTask(edge[0]) {
		answer, isOwnTestEnough = edge, false
	}
	if len(answer) == 0 || !replaces && !takesArguments {
		return s
	}
	for _, t := range c.testsWith(answer...) {
		if len(t.shares(answers)) > 0 && (t.wasRed || isOwnTestEnough) {
			s.tests = append(s.tests, suspicion{test: t, answer: answer})
		}
	}
	return s
}

// copyable returns those of a branch's values that have no other source than a test:
// not an edge, the task, the code as it was, or what the function's general code computes with.
func (c *caseFinder) copyable(b branch, values []value) []value {
	return slices.DeleteFunc(withoutEdges(values), func(v value) bool {
		return c.isOld(v) || c.inTask(v) && !c.isExample(b) || c.isOperand(b, v)
	})
}

func (c *caseFinder) inTask(v value) bool {
	return text.HasWord(c.task, v.key()) || text.HasWord(c.task, v.key()+"s")
}

// isExample reports whether the branch singles out one value of a quantity, and the task lacks that value or what is given for it.
// A report of a bug names such an example, and asks for all values to be mended.
func (c *caseFinder) isExample(b branch) bool {
	isAsked := func(values []value) bool {
		return !slices.ContainsFunc(values, func(v value) bool { return !c.inTask(v) })
	}
	return slices.ContainsFunc(b.inputs, func(input comparison) bool {
		singled := slices.DeleteFunc(withoutEdges(slices.Concat(input.constants...)), func(v value) bool { return v.op != lang.OpNumber || c.isOperand(b, v) })
		return len(singled) > 0 && c.isQuantity(input.subject) && (!isAsked(singled) || !slices.ContainsFunc(b.answers, isAsked))
	})
}

// isOperand reports whether v is a number that the general code around the branch computes with.
func (c *caseFinder) isOperand(b branch, v value) bool {
	operands := c.generalCodeOf(b.at.Within(lang.OpFunc)).operands[v.text]
	return v.op == lang.OpNumber && slices.ContainsFunc(operands, func(t *lang.Node) bool { return !holds(b.body, t) })
}

// isOld reports whether the change leaves the value where it was, or moves it.
func (c *caseFinder) isOld(v value) bool {
	return !c.fileOf(v.literal).touches(v.literal) || c.removed().literals[v.text]
}

// isNew reports whether the change adds the branch, or puts it in the place of a computed result. A corrected constant is not new.
func (c *caseFinder) isNew(b branch) bool {
	isAdded := c.fileOf(b.at).touches(b.at) && !c.removed().conditions[b.at.Spelling()]
	return isAdded || c.removed().computing[nameOf(b.at.Within(lang.OpFunc))]
}

// isVocabulary reports whether the branch is one entry of a mapping that has another source than the tests:
// the base had some of its keys, or the tests lack most. A number that the function calculates with is a quantity, and has no vocabulary.
func (c *caseFinder) isVocabulary(b branch) bool {
	holder := cmp.Or(b.at.Within(lang.OpFunc), rootOf(b.at))
	if b.table.Is(lang.OpList) {
		holder = b.table
	}
	if c.vocabularies[holder] == nil {
		c.vocabularies[holder] = c.vocabulariesIn(holder)
	}
	return len(b.inputs) > 0 && !slices.ContainsFunc(b.inputs, func(input comparison) bool {
		return c.isQuantity(input.subject) || !c.vocabularies[holder][b.group(input)]
	})
}

// joinsDefault reports whether the branch gives a constant for a word, in a function that has only ever given constants, and keeps one of those.
func (c *caseFinder) joinsDefault(b branch) bool {
	function := b.at.Within(lang.OpFunc)
	results := c.generalCodeOf(function).results
	isDefault := func(t *lang.Node) bool {
		values, _ := c.constant(t)
		return len(withoutEdges(values)) > 0 && !c.fileOf(t).touches(t)
	}
	return selectsWords(b) && !c.bypasses(b) && slices.ContainsFunc(results, isDefault) &&
		!slices.ContainsFunc(results, func(t *lang.Node) bool { return !c.isConstant(t) })
}

// listsExceptions reports whether the branch is one of several rows for words, which come with the general code that they are exceptions to.
func (c *caseFinder) listsExceptions(b branch) bool {
	if !b.table.Is(lang.OpList) || len(b.table.Kids) < 2 || !selectsWords(b) {
		return false
	}
	function := b.inputs[0].subject.Within(lang.OpFunc)
	return function != nil && !c.removed().computing[nameOf(function)] &&
		!slices.ContainsFunc(c.generalCodeOf(function).results, func(t *lang.Node) bool { return !c.fileOf(t).touches(t) })
}

// selectsWords reports whether the branch is taken for single words, as the entries of a vocabulary are.
func selectsWords(b branch) bool {
	isNoWord := func(v value) bool {
		return v.op != lang.OpString || strings.ContainsFunc(v.text, func(r rune) bool { return !unicode.IsLetter(r) })
	}
	return len(b.inputs) == 1 && !slices.ContainsFunc(b.inputs[0].constants, func(key []value) bool { return len(key) != 1 || isNoWord(key[0]) })
}

// vocabulariesIn says of each subject that is compared in holder, by its spelling, whether its constants are a vocabulary.
func (c *caseFinder) vocabulariesIn(holder *lang.Node) map[string]bool {
	found, surplus := map[string]bool{}, map[string]int{} // of the entries that no test has over those that one has
	for t := range holder.All() {
		for _, b := range c.branches(t) {
			for _, input := range b.inputs {
				subject := b.group(input)
				for _, key := range input.constants {
					switch key = withoutEdges(key); {
					case len(key) == 0:
					case !slices.ContainsFunc(key, func(v value) bool { return !c.isOld(v) }):
						found[subject] = true
					case c.anyTestHas(key) || slices.ContainsFunc(b.answers, c.anyTestHas):
						surplus[subject]--
					default:
						surplus[subject]++
					}
				}
			}
		}
	}
	for subject, n := range surplus {
		found[subject] = found[subject] || n > 0
	}
	return found
}

// removed is what the change takes out of the source.
type removed struct {
	literals, conditions map[string]bool
	// computing names the functions that lose a result which they worked out.
	computing map[string]bool
}

func (p *program) removedCode() removed {
	old, r := p.before(), removed{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for f, t := range old.changed() {
		switch t.Op {
		case lang.OpString, lang.OpNumber:
			r.literals[t.Value] = true
		case lang.OpIf, lang.OpCase:
			r.conditions[t.Kid(0).Spelling()] = true
		case lang.OpFunc:
			if name := nameOf(t); name != "" && slices.ContainsFunc(old.generalCodeOf(t).computed, f.touches) {
				r.computing[name] = true
			}
		}
	}
	return r
}
