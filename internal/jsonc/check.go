package jsonc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/internal/text"
)

const maxProblems = 50

// checker walks a document beside the Go type it is meant for.
// encoding/json stops at the first unknown key, and knows no lines.
type checker struct {
	doc      *Document
	problems []Problem
	mistyped bool
}

func (c *checker) report(at *hujson.Value, path string, unknown bool, format string, args ...any) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, Problem{c.doc.name, c.doc.line(at), fmt.Sprintf(format, args...), unknown, pointerTo(path)})
	}
}

// pointerTo turns a path such as checks[0].dir into /checks/0/dir.
func pointerTo(path string) string {
	if path == "" {
		return ""
	}
	return "/" + strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(strings.TrimPrefix(path, "["))
}

func (c *checker) check(v *hujson.Value, t reflect.Type, path string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch value := v.Value.(type) {
	case *hujson.Object:
		// A struct with its own decoder usually adds a short form; its long form is still the struct's.
		if t.Kind() == reflect.Map && !custom || t.Kind() == reflect.Struct && len(fieldsOf(t)) > 0 {
			c.object(value, t, path)
			return
		}
	case *hujson.Array:
		if t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 {
			for i := range value.Elements {
				c.check(&value.Elements[i], t.Elem(), fmt.Sprintf("%s[%d]", path, i))
			}
			return
		}
	}
	err := json.Unmarshal(v.Pack(), reflect.New(t).Interface())
	if err == nil {
		return
	}
	c.mistyped = true
	name := cmp.Or(path, "the file")
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		c.report(v, path, false, "%s must be %s, not %s", name, cmp.Or(described[wrong.Type.Kind()], "a whole number"), text.Clip(text.Line(string(v.Pack())), 60))
	} else {
		c.report(v, path, false, "%s: %v", name, err)
	}
}

func (c *checker) object(o *hujson.Object, t reflect.Type, path string) {
	if path != "" {
		path += "."
	}
	fields := fieldsOf(t)
	seen := map[string]bool{}
	for i := range o.Members {
		m := &o.Members[i]
		name := m.Name.Value.(hujson.Literal).String()
		key := name
		if t.Kind() == reflect.Struct {
			key = strings.ToLower(name) // as encoding/json matches
		}
		if seen[key] {
			c.report(&m.Name, path+name, false, "%q is given twice; keep one", path+name)
		}
		seen[key] = true
		switch field, known := fields[key]; {
		case t.Kind() == reflect.Map:
			c.check(&m.Value, t.Elem(), path+name)
		case known:
			c.check(&m.Value, field, path+name)
		case name != "$schema" && len(c.problems) < maxProblems:
			names := slices.Sorted(maps.Keys(fields))
			hint := "the keys are " + strings.Join(names, ", ")
			if near := text.Nearest(key, names); near != "" {
				hint = fmt.Sprintf("did you mean %q?", near)
			}
			c.report(&m.Name, path+name, true, "unknown key %q; %s", text.Clip(path+name, 100), hint)
		}
	}
}

// fieldsOf returns a struct's JSON keys, in lower case.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && name != "" && name != "-" {
			fields[strings.ToLower(name)] = f.Type
		}
	}
	return fields
}

// described names the kinds of value, but for the integers.
var described = map[reflect.Kind]string{
	reflect.String: "text in quotes", reflect.Bool: "true or false", reflect.Float64: "a number",
	reflect.Slice: "a list", reflect.Array: "a list", reflect.Struct: "an object", reflect.Map: "an object",
}
