package secret

import "strings"

// keywordIndex finds the rules' keywords in one pass, ignoring case.
// It looks each position up by the low five bits of three bytes, which are the same in both cases.
type keywordIndex struct {
	slots   [1 << 15]uint16 // index into buckets; 0 for no keyword
	buckets [][]keyword
}

type keyword struct {
	text string
	rule *rule
}

func trigram(previous uint16, c byte) uint16 { return (previous<<5 | uint16(c&31)) & (1<<15 - 1) }

func newKeywordIndex(rules []*rule) *keywordIndex {
	index := &keywordIndex{buckets: make([][]keyword, 1)}
	add := func(slot uint16, k keyword) {
		if index.slots[slot] == 0 {
			index.slots[slot] = uint16(len(index.buckets))
			index.buckets = append(index.buckets, nil)
		}
		bucket := &index.buckets[index.slots[slot]]
		*bucket = append(*bucket, k)
	}
	for _, r := range rules {
		for _, text := range r.Keywords {
			pair := trigram(trigram(0, text[0]), text[1])
			if len(text) > 2 {
				add(trigram(pair, text[2]), keyword{text, r})
				continue
			}
			for third := range byte(32) {
				add(trigram(pair, third), keyword{text, r})
			}
		}
	}
	return index
}

// each calls found for every keyword in text, in order of position.
func (x *keywordIndex) each(text string, found func(r *rule, at int)) {
	var slot uint16
	for i := range len(text) {
		slot = trigram(slot, text[i])
		if x.slots[slot] == 0 || i < 2 {
			continue
		}
		rest := text[i-2:]
		for _, k := range x.buckets[x.slots[slot]] {
			last := len(k.text) - 1
			if last < len(rest) && rest[last]&31 == k.text[last]&31 && strings.EqualFold(rest[:last+1], k.text) {
				found(k.rule, i-2)
			}
		}
	}
}
