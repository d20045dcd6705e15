package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/agents"
)

// block is a part of a message that may hold an update.
type block struct {
	tagged bool
	// lead is the last line of words before it.
	lead string
	// object is its JSON. If it is nil, err says why.
	object json.RawMessage
	err    error
}

func (b block) update() (*Update, error) {
	if b.err != nil {
		return nil, b.err
	}
	return normalise(b.object)
}

var (
	tagPattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(/?)state_update\s*>`) })
	fencePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)```(?:json)?\\s*\\{") })
)

// leadingObject reads the JSON object that s starts with, in a code fence or not, and returns what follows it.
// Reading JSON, not looking for the closing mark, lets its strings hold tags and fences.
func leadingObject(s string) (object json.RawMessage, rest string, err error) {
	s = strings.TrimSpace(s)
	if strings.HasPrefix(s, "`") {
		s = strings.TrimSpace(strings.TrimLeft(strings.TrimLeft(s, "`"), "jsonJSON"))
	}
	if !strings.HasPrefix(s, "{") {
		return nil, "", errors.New("it must start with {")
	}
	decoder := json.NewDecoder(strings.NewReader(s))
	if err := decoder.Decode(&object); err != nil {
		return nil, "", err
	}
	return object, s[decoder.InputOffset():], nil
}

func taggedBlocks(message string) (blocks []block) {
	message = strings.TrimSpace(message)
	tags := tagPattern().FindAllStringIndex(message, -1)
	closes := func(i int) bool { return i < len(tags) && message[tags[i][0]+1] == '/' }
	for i := 0; i < len(tags); i++ {
		if closes(i) {
			continue
		}
		start := tags[i][1]
		b := block{tagged: true, lead: lead(message[:tags[i][0]])}
		object, rest, err := leadingObject(message[start:])
		end := len(message) - len(strings.TrimLeft(rest, "` \t\r\n"))
		next := i + 1
		for err == nil && next < len(tags) && tags[next][0] < end {
			next++
		}
		switch {
		case !closes(next):
			b.err = errors.New("the <state_update> block is not closed by </state_update>")
		case err == nil && tags[next][0] == end:
			b.object = object
		case err == nil:
			b.err = errors.New("the <state_update> block has more in it than one JSON object")
		default:
			if b.object = markdownObject(message[start:tags[next][0]]); b.object == nil {
				b.err = fmt.Errorf("the <state_update> block is not a strict JSON object: %w", err)
			}
		}
		blocks, i = append(blocks, b), next-1
	}
	return blocks
}

func codeBlocks(message string) (blocks []block) {
	message = strings.TrimSpace(message)
	end := 0
	for _, fence := range fencePattern().FindAllStringIndex(message, -1) {
		if fence[0] < end {
			continue
		}
		object, rest, err := leadingObject(message[fence[1]-1:])
		if err == nil && strings.HasPrefix(strings.TrimSpace(rest), "```") {
			blocks = append(blocks, block{lead: lead(message[:fence[0]]), object: object})
			end = len(message) - len(rest)
		}
	}
	return blocks
}

// markdownObject reads lines of the form "- **key**: value". A key with no value takes the list indented below it.
func markdownObject(body string) json.RawMessage {
	var members object
	var items []string
	endList := func() {
		if items != nil {
			members[len(members)-1].value, items = encode(items), nil
		}
	}
	for line := range strings.Lines(body) {
		item, bulleted := strings.CutPrefix(strings.TrimSpace(line), "- ")
		bold, isBold := strings.CutPrefix(strings.TrimSpace(item), "**")
		key, value, _ := strings.Cut(bold, "**")
		value, hasColon := strings.CutPrefix(strings.TrimSpace(value), ":")
		key, colonInside := strings.CutSuffix(strings.TrimSpace(key), ":")
		switch {
		case bulleted && isBold && (hasColon || colonInside):
			endList()
			if value = strings.TrimSpace(value); value == "" {
				items = []string{}
			}
			members = append(members, member{key, markdownValue(unticked(value))})
		case bulleted && items != nil && line[0] != '-':
			items = append(items, unticked(strings.TrimSpace(item)))
		}
	}
	if endList(); members == nil {
		return nil
	}
	return members.encode()
}

func unticked(s string) string {
	if len(s) > 1 && s[0] == '`' && strings.IndexByte(s[1:], '`') == len(s)-2 {
		return strings.TrimSpace(s[1 : len(s)-1])
	}
	return s
}

func markdownValue(s string) json.RawMessage {
	switch yes, isBoolean := agents.Boolean(s); {
	case json.Valid([]byte(s)):
		return json.RawMessage(s)
	case isBoolean:
		return encode(yes)
	case slices.Contains([]string{"none", "null", "~"}, strings.ToLower(s)):
		return encode(nil)
	}
	return encode(s)
}

// lead returns the end of the last line in before that has words and is no fence.
func lead(before string) string {
	const reach = 400
	for _, line := range slices.Backward(strings.Split(before[max(0, len(before)-reach):], "\n")) {
		if strings.ContainsFunc(line, unicode.IsLetter) && !strings.Contains(line, "```") {
			line = squeeze(line)
			return line[max(0, len(line)-reach/10):]
		}
	}
	return ""
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// promptBlocks maps the blocks of a prompt to their leads.
type promptBlocks map[string][]string

func echoes(blocks []block) promptBlocks {
	shown := promptBlocks{}
	for _, b := range blocks {
		key := squeeze(string(b.object))
		shown[key] = append(shown[key], b.lead)
	}
	return shown
}

// has reports whether b repeats a block of the prompt together with the words before it.
// The block alone is no sign of an echo: a right answer may well be the same as an example.
func (p promptBlocks) has(b block) bool {
	return slices.ContainsFunc(p[squeeze(string(b.object))], func(lead string) bool {
		return lead != "" && strings.HasSuffix(b.lead, lead)
	})
}
