package draft

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"gateloop/workflows"
)

// hand writes a workflow as some person might. Each value has a word of its own, such as v007v or 1007, which words lists.
type hand struct {
	*rand.Rand
	indent string
	words  []string
}

func (h *hand) pick(choices ...string) string { return choices[h.IntN(len(choices))] }

func (h *hand) word(format string) string {
	h.words = append(h.words, fmt.Sprintf(format, len(h.words)))
	return h.words[len(h.words)-1]
}

func (h *hand) text() string   { return `"` + h.word("v%03dv") + `"` }
func (h *hand) number() string { return fmt.Sprintf(h.pick("%s", "%s", `"%s"`), h.word("1%03d")) }

func (h *hand) member(key, value string) string {
	return `"` + key + `"` + h.pick(": ", ": ", ":", " : ", ": /* c */ ") + value
}

// enclose sets parts between brackets: in one line, in a line each, in rows, or with the commas first.
func (h *hand) enclose(brackets string, depth int, parts ...string) string {
	line, shape := "\n"+strings.Repeat(h.indent, depth+1), h.IntN(5)
	gap := func() string {
		if shape == 0 || shape == 1 && h.IntN(2) == 0 {
			return h.pick(" ", " ", "", " /* c */ ")
		}
		end := h.pick("", "", "", " ", " // c, /* d", "\t/* c // d */", " /* c\n d */")
		return end + h.pick("", "", "", "\n", "\n\n", line+"// above", "\n"+line+"/* above */") + line
	}
	var b strings.Builder
	for i, part := range parts {
		switch {
		case i > 0 && shape == 2:
			b.WriteString(gap() + ", ")
		case i > 0:
			b.WriteString(h.pick(",", ",", ",", " ,", " /* c */,") + gap())
		default:
			b.WriteString(gap())
		}
		b.WriteString(part)
	}
	return brackets[:1] + b.String() + h.pick("", ",") + strings.TrimSuffix(gap(), h.indent) + brackets[1:]
}

func (h *hand) slot(depth int) string {
	var target string
	switch h.IntN(5) {
	case 0:
		target = h.member("script", h.enclose("[]", depth+1, h.text(), `"a \u0062"`, h.text()))
	case 1:
		target = h.member(h.pick("script", "workflow", "agent"), h.text())
	default:
		return h.text()
	}
	return h.enclose("{}", depth, target, h.member("timeout", h.number()), h.member("x-note", h.enclose("[]", depth+1, "1.50", "null")))
}

func (h *hand) slots() string {
	if h.IntN(5) == 0 {
		return h.slot(1)
	}
	var slots []string
	for range 1 + h.IntN(4) {
		if slots = append(slots, h.slot(2)); h.IntN(8) == 0 {
			slots = append(slots, h.pick(`""`, "null"))
		}
	}
	return h.enclose("[]", 1, slots...)
}

func (h *hand) workflow() string {
	h.indent = h.pick("  ", "    ", "\t", "")
	members := []string{
		h.member("name", h.text()), h.member("max_loops", h.number()), h.member("loop_agents", h.slots()),
		h.member(h.pick("preparation_agents", "preparation_agent"), h.slots()), h.member("x-owner", h.enclose("{}", 1, `"team": "q\u0061"`)),
		h.member("opencode_defaults", h.enclose("{}", 1, h.member("model", h.text()), h.member("extra_args", h.enclose("[]", 2, h.text(), h.text())))),
	}
	h.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	lines := strings.Split(h.pick("", "// Mine.\n", "\n\n")+h.enclose("{}", 0, members...)+h.pick("", "\n", "\n\n\n", "\n// the end"), "\n")
	ends := [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}, {"\r"}}[h.IntN(4)]
	for i := range lines[:len(lines)-1] {
		lines[i] += h.pick(ends...)
	}
	return strings.Join(lines, "")
}

func (h *hand) encoder() *encoding.Encoder {
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	all := []encoding.Encoding{encoding.Nop, encoding.Nop, unicode.UTF8BOM, little, big}
	return all[h.IntN(len(all))].NewEncoder()
}

func replaceIn(d *Draft, old, word string) {
	all := []Values{d.Settings}
	for _, slots := range d.Slots {
		for i := range slots {
			slots[i].Target, all = strings.ReplaceAll(slots[i].Target, old, word), append(all, slots[i].Options)
		}
	}
	for _, values := range all {
		for key, value := range values {
			values[key] = strings.ReplaceAll(value, old, word)
		}
	}
}

func TestChangingAValueChangesNoOtherByte(t *testing.T) {
	for seed := range uint64(150) {
		h := &hand{Rand: rand.New(rand.NewPCG(seed, 1))}
		source, encoder := h.workflow(), h.encoder()
		saved, _ := encoder.String(source)
		for _, word := range h.words {
			want, _ := encoder.String(strings.Replace(source, word, "77", 1))
			if got := edited(t, saved, func(d *Draft) { replaceIn(d, word, "77") }); got != want {
				t.Fatalf("seed %d, %s:\n%q\nwant\n%q", seed, word, got, want)
			}
		}
	}
}

func TestRearrangingKeepsEveryStepAndComment(t *testing.T) {
	for seed := range uint64(500) {
		h := &hand{Rand: rand.New(rand.NewPCG(seed, 2))}
		source := h.workflow()
		var want Draft
		got := edited(t, source, func(d *Draft) {
			all := slices.Concat(d.Slots[workflows.Preparation], d.Slots[workflows.Loop], []Slot{{Kind: "script", Target: "true"}})
			h.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			d.Slots = map[workflows.Phase][]Slot{}
			for _, slot := range all {
				phase := Phases[h.IntN(len(Phases))]
				d.Slots[phase] = append(d.Slots[phase], slot)
			}
			d.Settings[h.pick("name", "max_loops", "opencode_defaults.model")], d.Settings["model"], want = "", "m", *d
		})
		back, err := Read("w.json", []byte(got))
		if err != nil {
			t.Fatalf("seed %d: %v in\n%s", seed, err, got)
		}
		for _, phase := range Phases {
			if !slices.EqualFunc(back.Slots[phase], want.Slots[phase], func(a, b Slot) bool { return a.Kind == b.Kind && a.Target == b.Target }) {
				t.Fatalf("seed %d: %s is %v, want %v, in\n%s", seed, phase, back.Slots[phase], want.Slots[phase], got)
			}
		}
		for _, mark := range []string{"// ", "/* "} {
			if strings.Count(got, mark) != strings.Count(source, mark) || fmt.Sprint(back.Settings) != fmt.Sprint(want.Settings) {
				t.Fatalf("seed %d:\n%s\nbecame\n%s", seed, source, got)
			}
		}
	}
}

func TestAddingAndRemovingTouchOnlyTheirLines(t *testing.T) {
	const source = "{\r\n\t\"name\": \"n\",\r\n\r\n\t\"model\": \"m\",\n\t\"preparation_agents\": [ \"a\", \"b\" ],\r\n" +
		"\t\"loop_agents\": [\r\n\t\t\"a\", // first\n\r\n\t\t// second\r\n\t\t\"b\",\r\n\t],\r\n}"
	add := func(phase workflows.Phase, slot Slot) func(*Draft) {
		return func(d *Draft) { d.Slots[phase] = append(d.Slots[phase], slot) }
	}
	for _, c := range []struct {
		edit     func(*Draft)
		old, new string
	}{
		{func(d *Draft) { d.Settings["model"] = "" }, "\t\"model\": \"m\",\n", ""},
		{func(d *Draft) { d.Settings["gate"] = "false" }, "],\r\n}", "],\r\n\t\"gate\": false,\r\n}"},
		{add(workflows.Loop, Slot{Kind: "agent", Target: "c"}), "\"b\",\r\n", "\"b\",\r\n\t\t\"c\",\r\n"},
		{add(workflows.Preparation, Slot{Kind: "script", Target: "c"}), `"b" ]`, `"b", {"script": "c"} ]`},
		{func(d *Draft) { d.Slots[workflows.Preparation] = d.Slots[workflows.Preparation][1:] }, `[ "a", `, `[ `},
		{func(d *Draft) { d.Slots[workflows.Loop] = d.Slots[workflows.Loop][:1] }, "\r\n\t\t// second\r\n\t\t\"b\",\r\n", ""},
	} {
		if got, want := edited(t, source, c.edit), strings.Replace(source, c.old, c.new, 1); got != want {
			t.Errorf("got\n%q\nwant\n%q", got, want)
		}
	}
}
