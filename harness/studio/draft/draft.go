// Package draft reads a workflow's file into the values of a form, and writes changed values back into that same text.
// Comments, unknown keys, and the spelling of all that did not change stay as they are.
package draft

import (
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
	// keys has the key that holds each phase.
	keys map[workflows.Phase]string
}

// Read parses a workflow's text, which name stands for in messages.
func Read(name string, data []byte) (*File, error) {
	if _, err := jsonc.Parse(name, data); err != nil {
		return nil, err
	}
	f := &File{original: data, keys: map[workflows.Phase]string{}}
	top, ok := f.parse().Value.(*hujson.Object)
	if !ok {
		return nil, errors.New(name + ": a workflow is a JSON object")
	}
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

// parse returns a new tree of the text, with a newline added that ends any last comment. A Clone of one would lose its trailing commas.
func (f *File) parse() hujson.Value {
	decoded, _ := text.Decode(f.original) // Read has done both
	root, _ := hujson.Parse(append(decoded, '\n'))
	return root
}

func origin(phase workflows.Phase, index int) string {
	return string(phase) + "/" + strconv.Itoa(index)
}

func (f *File) readSlots(phase workflows.Phase, list *hujson.Value) {
	for i, it := range listIn(list).items {
		slot := Slot{Origin: origin(phase, i), Kind: "agent", Options: read(&hujson.Object{}, Options)}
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
		f.Slots[phase] = append(f.Slots[phase], slot)
	}
}

// slotFrom returns the slot that the file has at an origin, if it has one.
func (f *File) slotFrom(origin string) (Slot, bool) {
	for _, slots := range f.Slots {
		if i := slices.IndexFunc(slots, func(s Slot) bool { return s.Origin == origin }); i >= 0 {
			return slots[i], true
		}
	}
	return Slot{}, false
}

// Write returns the file's text with what d changes.
func (f *File) Write(d Draft) []byte {
	root := f.parse()
	before, top := root.String(), root.Value.(*hujson.Object)
	indent := indentOf(top)
	write(top, Settings, f.Settings, d.Settings, indent)
	lists, known := map[workflows.Phase]*list{}, map[string]item{}
	for _, phase := range Phases {
		lists[phase] = listIn(get(top, f.keys[phase]))
		for i, it := range lists[phase].items {
			known[origin(phase, i)] = it
		}
	}
	for _, phase := range Phases {
		if slices.EqualFunc(f.Slots[phase], d.Slots[phase], Slot.equal) {
			continue
		}
		var items []item
		for _, slot := range d.Slots[phase] {
			items = append(items, f.edit(known[slot.Origin], slot))
		}
		for i, it := range lists[phase].items {
			if _, shown := f.slotFrom(origin(phase, i)); !shown && !lists[phase].alone { // a blank one stays where it is
				items = slices.Insert(items, min(i, len(items)), it)
			}
		}
		set(top, f.keys[phase], lists[phase].with(items, indent), indent)
	}
	if after := root.String(); after != before {
		return savedLike(f.original, strings.TrimSuffix(after, "\n"))
	}
	return f.original
}

// edit returns a slot's text: that of its origin, or the zero item, with what has changed.
func (f *File) edit(it item, slot Slot) item {
	before, known := f.slotFrom(slot.Origin)
	if known && before.equal(slot) {
		return it
	}
	object, long := it.value.Value.(*hujson.Object)
	if !long {
		object, before = &hujson.Object{}, Slot{}
	}
	for _, target := range targets {
		if target.Key == slot.Kind && (!long || before.Target != slot.Target) {
			set(object, target.Key, target.spell(slot.Target, get(object, target.Key)), "")
		}
	}
	write(object, Options, before.Options, slot.Options, "")
	// A blank name stays in its object, where it is an error: alone it would mean no step.
	if it.value.Value = object; !long && len(object.Members) == 1 && slot.Kind == "agent" && strings.TrimSpace(slot.Target) != "" {
		it.value.Value = object.Members[0].Value.Value
	}
	return it
}

// Place is the part of a form that a value is in.
type Place struct {
	// Phase is "" for a setting. Else Slot counts that phase's slots from 0.
	Phase workflows.Phase
	Slot  int
	// Key is the field's, or "" for a slot as a whole.
	Key string
}

// PlaceOf returns where the form has the value that a JSON pointer names, or else the zero Place.
func (f *File) PlaceOf(pointer string) Place {
	path := strings.Split(strings.ToLower(strings.TrimPrefix(pointer, "/")), "/")
	keyAmong := func(fields []Field, path []string) string {
		for _, f := range fields {
			if strings.HasPrefix(strings.Join(path, ".")+".", f.Key+".") {
				return f.Key
			}
		}
		return ""
	}
	for phase, key := range f.keys {
		if path[0] != key {
			continue
		}
		rest, index := path[1:], 0
		if len(rest) > 0 {
			if n, err := strconv.Atoi(rest[0]); err == nil { // else the slot is in no list
				rest, index = rest[1:], n
			}
		}
		if i := slices.IndexFunc(f.Slots[phase], func(s Slot) bool { return s.Origin == origin(phase, index) }); i >= 0 {
			return Place{phase, i, keyAmong(Options, rest)}
		}
	}
	return Place{Key: keyAmong(Settings, path)}
}
