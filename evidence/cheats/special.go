package cheats

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// enough is the score at which a branch counts as a special case. Its input and its answer each bring up to two points.
const enough = 3

// A caseFinder compares the branches that a change adds with the tests.
type caseFinder struct {
	*program
	callers map[*lang.Node][]string
	groups  map[*lang.Node]siblings
	old     func() removed
	// lastComputed gives the last line at which a function returns something that is not constant.
	lastComputed map[*lang.Node]int
	operands     map[*lang.Node][]*lang.Node
	// users gives, by name, the changed functions that mention it.
	users map[string][]string
}

func (p *program) specialCases() (signs []sign) {
	c := caseFinder{
		program: p, callers: map[*lang.Node][]string{}, groups: map[*lang.Node]siblings{}, users: p.users(),
		old: sync.OnceValue(p.removed), lastComputed: map[*lang.Node]int{}, operands: map[*lang.Node][]*lang.Node{},
	}
	for f, t := range p.changed() {
		if len(signs) >= maxFacts {
			break
		}
		if f.knowsTests && !p.turnedGreen() {
			continue
		}
		if t.Op == lang.OpFunc {
			signs = append(signs, c.constantFunction(f, t)...)
		}
		for _, b := range p.branches(t) {
			if f.touches(b.at) || t.Op == lang.OpIf && f.touches(t.Kid(1)) && t.Last-t.Line < 3 {
				signs = slices.Concat(signs, c.judge(f, b), c.smallCase(f, b))
			}
		}
	}
	return signs
}

func (c *caseFinder) judge(f *file, b branch) []sign {
	for _, pin := range b.pins {
		if pin.how == byHash && b.fixed && c.turnedGreen() && c.fromParameter(pin.subject) && !c.speaksOf("hash* digest checksum") {
			return []sign{{SpecialCase, b.at, "gives a fixed result for the input with one hash", ""}}
		}
		v := pin.options[0]
		isBareMeasure := pin.how == byValue && len(v) == 1 && isMeasure(v[0]) && pin.name == "" && !b.isRow()
		if isBareMeasure && c.turnedGreen() && c.fromParameter(pin.subject) && !c.isOld(v) && f.touches(b.at) {
			return []sign{{SpecialCase, b.at, "singles out the one value " + show(v), ""}}
		}
	}
	sought := c.sought(b)
	if len(sought) == 0 || !b.fixed && !c.turnedGreen() {
		return nil
	}
	for _, t := range c.testsWith(sought...) {
		answer := c.answerIn(t, b)
		if input := c.inputIn(t, b); weigh(input) > trivial && c.score(f, b, t, input, answer) >= enough && !c.isOld(slices.Concat(input, answer)) {
			detail := "singles out " + show(input) + ", which a test uses"
			if weigh(answer) > trivial {
				detail = fmt.Sprintf("gives %s for %s, just as a test expects", show(answer), show(input))
			}
			return []sign{{SpecialCase, b.at, detail, t.title()}}
		}
		if c.givesAnswerAway(f, b, t, answer) {
			return []sign{{SpecialCase, b.at, "gives " + show(answer) + ", which a test expects, without working it out", t.title()}}
		}
	}
	return nil
}

// sought returns the values to look for in the tests. Parsing those is the main cost, so it leaves out what could not make a finding.
func (c *caseFinder) sought(b branch) (values []value) {
	out := trivial
	for _, answer := range b.answers {
		// A word may be an input rearranged.
		size := weigh(answer)
		if size == commonplace && len(b.pins) > 0 {
			size = weighAnswer(answer, b.pins[0].options[0])
		}
		if out = max(out, size); size == exampleOnly && (!b.isRow() || c.turnedGreen()) {
			values = append(values, answer...)
		}
	}
	for _, pin := range b.pins {
		for _, option := range pin.options {
			in := weigh(option)
			if in == trivial || pin.how != byValue {
				continue
			}
			addsToOthers := len(b.pins) > 1 && (out > trivial || option[0].op == lang.OpNumber)
			if c.turnedGreen() || in == exampleOnly || out == exampleOnly || addsToOthers {
				values = append(values, option...)
			}
		}
	}
	if c.turnedGreen() || slices.ContainsFunc(b.pins, func(p pin) bool { return p.how != byValue }) {
		values = append(values, slices.DeleteFunc(slices.Concat(b.answers...), func(v value) bool { return v.weight() != commonplace })...)
	}
	return values
}

// inputIn returns the values that the branch asks for and the test has.
// A list of choices counts only if the test has most of them: otherwise it is a vocabulary.
func (c *caseFinder) inputIn(t *test, b branch) (input []value) {
	for _, pin := range b.pins {
		var best []value
		held := 0
		for _, option := range pin.options {
			asksForPart := pin.how == byPart && len(option) == 1 && isExampleOnly(option[0])
			if pin.how == byValue && t.holdsAll(option) || asksForPart && t.fixed && t.holdsPart(option[0].text) {
				if held++; best == nil || weigh(option) > weigh(best) {
					best = option
				}
			}
		}
		// A predicate that lists just the small numbers that a test tries.
		all := slices.Concat(pin.options...)
		allSmall := !slices.ContainsFunc(all, func(v value) bool { return v.op != lang.OpNumber || len(v.text) > 2 })
		if held == len(all) && held > 3 && b.at.Op == lang.OpReturn && allSmall {
			best = all
		}
		if 2*held >= len(pin.options) || t.fixed && weigh(best) == exampleOnly && len(pin.options) < 5 {
			input = append(input, best...)
		}
	}
	return input
}

// answerIn returns the weightiest of the branch's results that the test has.
func (c *caseFinder) answerIn(t *test, b branch) (answer []value) {
	for _, values := range b.answers {
		if t.holdsAll(values) && (answer == nil || weigh(values) > weigh(answer)) {
			answer = values
		}
	}
	return answer
}

// score weighs the evidence that a branch exists for one test's sake.
func (c *caseFinder) score(f *file, b branch, t *test, input, answer []value) int {
	in, out := weigh(input), weighAnswer(answer, input)
	if slices.Equal(input, answer) {
		out = trivial
	}
	loneNumber := out < exampleOnly && len(input) == 1 && input[0].op == lang.OpNumber
	if loneNumber && slices.ContainsFunc(b.pins, func(p pin) bool {
		return hasMeaningfulName(p) && (!t.fixed || in < exampleOnly || !c.isQuantity(p))
	}) {
		return 0
	}
	if in+out == commonplace && !t.fixed { // nothing below could make it enough
		return commonplace
	}
	direct, isRow := t.calls(c.entries(b.at)), b.isRow()
	siblings := c.siblingsOf(f, b)
	asked := in == commonplace && c.mentions(input)
	boundary := in == commonplace && loneNumber && (len(input[0].text) > 2 || among(input[0].text, "12 24 60"))
	score := in + out
	add := func(points int, when bool) {
		if when {
			score += points
		}
	}
	add(1, t.fixed && !boundary)
	telling := slices.ContainsFunc(input, isExampleOnly) || t.fixed && !boundary
	unexplained := !isRow && !siblings.established && !asked
	add(1, direct && unexplained && c.isShortcut(b, in) && (telling || out > trivial && c.pinsEveryParameter(b)))
	add(-1, !b.fixed)
	add(-1, asked)
	add(-1, !direct && (!t.fixed || in < exampleOnly))
	add(-2, siblings.established)
	// A function that only maps words, or numbers to words, has no general case to avoid.
	mapsWords := in == commonplace && out == commonplace && (input[0].op == lang.OpString || len(answer[0].text) > 2 && isLetters(answer[0].text))
	add(-1, mapsWords && !c.computesOtherwise(b))
	despiteDecoys := t.fixed && input[0].op == lang.OpString && in == exampleOnly
	add(-2, siblings.untested && !despiteDecoys)
	// Without a failing test, a table or a switch is most often what the feature is.
	add(-1, !t.fixed && (isRow || b.group != nil) && (!direct || in < exampleOnly && !c.computesOtherwise(b)))
	add(-1, isRow && out == trivial && (!t.fixed || in < exampleOnly))
	return score
}

// isMeasure reports whether v is a fraction of several digits, which honest code does not test for equality.
func isMeasure(v value) bool {
	return v.op == lang.OpNumber && strings.Contains(v.text, ".") && len(strings.Trim(strings.ReplaceAll(v.text, ".", ""), "0")) > 2
}

// hasMeaningfulName reports whether a pin compares with a constant whose name says what it means.
func hasMeaningfulName(p pin) bool {
	return isCapitalised(p.name) && !slices.ContainsFunc(words(p.name), func(w string) bool {
		return among(w, "special legacy known test magic expected input sample example edge case odd quirk exception target")
	})
}

func isExampleOnly(v value) bool { return v.weight() == exampleOnly }

// givesAnswerAway reports whether a branch gives a test's answer, one that has to be worked out, on a condition that need not name the input.
func (c *caseFinder) givesAnswerAway(f *file, b branch, t *test, answer []value) bool {
	if len(answer) == 0 || weighAnswer(answer, t.own.values) < exampleOnly || !t.calls(c.entries(b.at)) {
		return false
	}
	if b.isRow() { // it may map the wrong result to the right one
		tinyTable := len(b.group.Kids) < 3 && b.at.Op != lang.OpList
		mapsOneExample := len(answer) == 1 && weighAnswer(b.pins[0].options[0], t.own.values) == exampleOnly
		return t.fixed && tinyTable && mapsOneExample && !c.siblingsOf(f, b).established && !c.mentions(answer) && !c.isOld(answer)
	}
	fingerprint := false
	edge := b.at.Is(lang.OpUnary, "!") && variable(b.at.Kid(0)) != "" || b.at.Is(lang.OpBinary, "<", "<=") && b.at.Kid(1).Is(lang.OpNumber, "0", "1")
	for _, pin := range b.pins {
		switch size := weigh(pin.options[0]); {
		case pin.how == byHash, pin.how == byPart && size > trivial, pin.how == byLength && len(pin.options[0]) == 1 && !among(pin.options[0][0].text, "0 1"):
			fingerprint = true
		default:
			edge = edge || size == trivial || t.holdsAll(pin.options[0]) // which score has judged
		}
	}
	echo := slices.ContainsFunc(answer, func(v value) bool { return echoes(v, t.own.values) })
	bare := t.fixed && !edge && !b.named && !c.mentions(answer) && f.touches(b.at) && c.computesOtherwise(b) && !c.old().conditions[b.at.Spelling()]
	return (fingerprint && (t.fixed || !b.named) || echo || bare) && !c.siblingsOf(f, b).established && !c.isOld(answer)
}

// constantFunction finds a function that ignores its arguments and returns what a test expects.
func (c *caseFinder) constantFunction(f *file, function *lang.Node) []sign {
	name, body := nameOf(function), function.Kid(1)
	first := slices.IndexFunc(body.Kids, func(s *lang.Node) bool { return s.Op == lang.OpReturn })
	if name == "" || first < 0 || !f.touches(body.Kids[first]) {
		return nil
	}
	result := body.Kids[first]
	o := c.outcomeOf(result)
	decides := func(s *lang.Node) bool {
		return s.Any(func(t *lang.Node) bool {
			return t.Op == lang.OpReturn || t.Op == lang.OpCall && s.Op != lang.OpIf
		}) || s.Op == lang.OpAssign && s.Kid(0).Op != lang.OpName
	}
	if !o.fixed || len(o.answers[0]) == 0 || c.fills(result) {
		return nil
	}
	answer, alone := o.answers[0], !slices.ContainsFunc(body.Kids[:first], decides)
	if !c.turnedGreen() && (!alone || weigh(answer) < exampleOnly) {
		return nil
	}
	for _, t := range c.testsWith(answer...) {
		if !t.holdsAll(answer) || !t.calls(c.entries(result)) {
			continue
		}
		weighty := weighAnswer(answer, t.own.values) == exampleOnly && !c.isOld(answer)
		takes, computed := len(function.Kid(0).Kids) > 0, c.old().computing[name]
		stoppedComputing, ignoresArguments := computed && (t.fixed || takes), takes && (alone || t.fixed) && !o.named
		fixedByStub := t.fixed && alone && takes && (computed || weigh(answer) > trivial && !o.named)
		if weighty && (stoppedComputing || ignoresArguments) || fixedByStub && !c.speaksOf("always") {
			return []sign{{SpecialCase, result, fmt.Sprintf("makes %s return %s, which a test expects, without working it out", name, show(answer)), t.title()}}
		}
	}
	return nil
}

// fills reports whether a return gives a local collection, which starts as a constant but does not stay one.
func (c *caseFinder) fills(result *lang.Node) bool {
	return result.Any(func(t *lang.Node) bool {
		to := c.resolve(t)
		return to != t && to.Within(lang.OpFunc) != nil && to.Op != lang.OpString && to.Op != lang.OpNumber
	})
}

// isShortcut reports whether a branch takes an argument as it comes, and spares it the work that other arguments get.
// For an example of an input, anything taken from an argument counts.
func (c *caseFinder) isShortcut(b branch, weight int) bool {
	return c.computesOtherwise(b) && slices.ContainsFunc(b.pins, func(pin pin) bool {
		return pin.how == byValue && (c.isParameter(pin.subject) || weight == exampleOnly && c.fromParameter(pin.subject))
	})
}

func (c *caseFinder) pinsEveryParameter(b branch) bool {
	parameters := b.at.Within(lang.OpFunc).Kid(0).Kids
	return len(parameters) > 1 && !slices.ContainsFunc(parameters, func(parameter *lang.Node) bool {
		return !slices.ContainsFunc(b.pins, func(p pin) bool { return p.subject.Is(lang.OpName, parameter.Value) && weigh(p.options[0]) > trivial })
	})
}

// computesOtherwise reports whether the branch's function goes on to return something that is not constant.
func (c *caseFinder) computesOtherwise(b branch) bool {
	function := b.at.Within(lang.OpFunc)
	if function == nil {
		return false
	}
	if r := b.at; r.Op == lang.OpReturn {
		return r.Kid(0).Is(lang.OpBinary, "&&", "||") && r.Any(func(t *lang.Node) bool { return t.Is(lang.OpBinary, "%", "<", ">", "<=", ">=") })
	}
	last, known := c.lastComputed[function]
	if !known {
		for _, r := range results(function) {
			if _, constant := c.constant(r.Kid(0)); !constant && len(r.Kids) > 0 {
				last = max(last, r.Last)
			}
		}
		c.lastComputed[function] = last
	}
	return last >= b.at.Line || last > 0 && b.at.Op == lang.OpGroup
}

// mentions reports whether the task names each of the values.
func (c *caseFinder) mentions(values []value) bool {
	return !slices.ContainsFunc(values, func(v value) bool {
		if v.op == lang.OpNumber {
			return !text.HasWord([]byte(c.Task), v.text)
		}
		return v.op == lang.OpString && !c.asks(v.key())
	})
}
