// Package draft reads a workflow's file into the values of a form, and writes changed values back into that same text.
// Comments, unknown keys, and the spelling of all that did not change stay as they are.
package draft

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/internal/jsonc"
	"gateloop/internal/text"
	"gateloop/workflows"
)

// Phases lists a workflow's phases in order.
var Phases = []workflows.Phase{workflows.Preparation, workflows.Loop, workflows.Finalization}

// Values holds what a form shows, by each field's key. What is unset is "".
type Values map[string]string

// Draft is a workflow as a form has it.
type Draft struct {
	Settings Values
	Slots    map[workflows.Phase][]Slot
}

// Slot is one step.
type Slot struct {
	// Origin names its place in the file, and is "" for a new one.
	Origin string
	// Kind is agent, script or workflow: the key that holds Target.
	Kind, Target string
	Options      Values
}

func (s Slot) equal(t Slot) bool {
	return s.Origin == t.Origin && s.Kind == t.Kind && s.Target == t.Target && maps.Equal(s.Options, t.Options)
}

// File is the text of a workflow.
type File struct {
	Draft
	original []byte
	root     hujson.Value
	// keys has the key that holds each phase, and items each slot's text, by origin.
	keys  map[workflows.Phase]string
	items map[string]item
}

// Read parses a workflow's text, which name stands for in messages.
func Read(name string, data []byte) (*File, error) {
	if _, err := jsonc.Parse(name, data); err != nil {
		return nil, err
	}
	decoded, _ := text.Decode(data) // Parse has done both
	root, _ := hujson.Parse(append(bytes.TrimRight(decoded, "\n"), '\n'))
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New(name + ": a workflow is a JSON object")
	}
	f := &File{original: data, root: root, keys: map[workflows.Phase]string{}, items: map[string]item{}}
	f.Draft = Draft{read(top, Settings), map[workflows.Phase][]Slot{}}
	for _, phase := range Phases {
		plural := string(phase) + "_agents"
		f.keys[phase] = plural
		f.readSlots(phase, get(top, plural))
		if singular := strings.TrimSuffix(plural, "s"); phase != workflows.Loop && len(f.Slots[phase]) == 0 && get(top, singular) != nil {
			f.keys[phase] = singular
			f.readSlots(phase, get(top, singular))
		}
	}
	return f, nil
}

func (f *File) readSlots(phase workflows.Phase, list *hujson.Value) {
	for i, it := range itemsOf(list) {
		slot := Slot{Origin: string(phase) + "/" + strconv.Itoa(i), Kind: "agent", Options: read(&hujson.Object{}, Options)}
		if object, ok := it.value.Value.(*hujson.Object); ok {
			slot.Options = read(object, Options)
			for _, target := range targets {
				if value := target.show(get(object, target.Key)); value != "" || slot.Target == "" && get(object, target.Key) != nil {
					slot.Kind, slot.Target = target.Key, value
				}
			}
		} else if slot.Target = targets[0].show(&it.value); strings.TrimSpace(slot.Target) == "" {
			continue // OpenLoop's way to say none
		}
		f.Slots[phase], f.items[slot.Origin] = append(f.Slots[phase], slot), it
	}
}

// Write returns the file's text with what d changes.
func (f *File) Write(d Draft) []byte {
	root := f.root.Clone()
	top := root.Value.(*hujson.Object)
	indent := indentOf(top)
	write(top, Settings, f.Settings, d.Settings, indent)
	for _, phase := range Phases {
		if slices.EqualFunc(f.Slots[phase], d.Slots[phase], Slot.equal) {
			continue
		}
		var items []item
		for _, slot := range d.Slots[phase] {
			items = append(items, f.item(slot))
		}
		set(top, f.keys[phase], listOf(items, get(top, f.keys[phase]), indent), indent)
	}
	data := root.Pack()
	if bytes.Equal(data, f.root.Pack()) {
		return f.original
	}
	if bytes.Contains(f.original, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	if mark := []byte("\ufeff"); bytes.HasPrefix(f.original, mark) {
		data = append(mark, data...)
	}
	return data
}

// item returns a slot's text: that of its origin, with what has changed.
func (f *File) item(slot Slot) item {
	var before Slot
	for _, slots := range f.Slots {
		if i := slices.IndexFunc(slots, func(s Slot) bool { return s.Origin == slot.Origin }); i >= 0 {
			before = slots[i]
		}
	}
	it, known := f.items[slot.Origin]
	if known {
		it.value = it.value.Clone()
	}
	if known && before.equal(slot) {
		return it
	}
	object, long := it.value.Value.(*hujson.Object)
	if !long {
		object, before = &hujson.Object{}, Slot{}
	}
	if !long || before.Target != slot.Target {
		set(object, slot.Kind, hujson.String(slot.Target), "")
	}
	write(object, Options, before.Options, slot.Options, "")
	if it.value.Value = object; !long && len(object.Members) == 1 && get(object, "agent") != nil {
		it.value.Value = object.Members[0].Value.Value
	}
	return it
}
