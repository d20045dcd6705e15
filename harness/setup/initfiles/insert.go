package initfiles

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/internal/jsonc"
	"gateloop/internal/text"
)

const byteOrderMark = "\ufeff"

// document is a JSON file with comments, into which text is inserted. Every byte that was there stays.
// The first failure sets err, and ends the editing.
type document struct {
	name, text string
	newline    string
	err        error
}

// jsonFile returns the host's file that change edits.
func jsonFile(change func(*document), names ...string) hostFile {
	return hostFile{names, func(name string, data []byte, _ []string) ([]byte, error) {
		if err := checkUTF8(name, data); err != nil {
			return nil, err
		}
		body, _ := strings.CutPrefix(string(data), byteOrderMark)
		d := &document{name: name, text: body, newline: newlineOf(data)}
		if regexp.MustCompile(`^(\s|//.*|/\*([^*]|\*+[^*/])*\*+/)*$`).MatchString(body) { // nothing, or only comments
			d.text = endLine(body, d.newline) + "{}" + d.newline
		}
		if _, err := jsonc.Parse(name, []byte(d.text)); err != nil {
			return nil, err
		}
		change(d)
		return append(slices.Clone(data[:len(data)-len(body)]), d.text...), d.err
	}}
}

// checkUTF8 refuses the other encodings: the agents do not read them.
func checkUTF8(name string, data []byte) error {
	if len(data) > jsonc.MaxSize {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, jsonc.MaxSize>>20)
	}
	if _, err := text.Decode(append([]byte(" "), data...)); err != nil { // the space keeps a mark from naming another encoding
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func newlineOf(data []byte) string {
	if bytes.Contains(data, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func endLine(s, newline string) string {
	if s == "" || strings.HasSuffix(s, "\n") {
		return s
	}
	return s + newline
}

// find returns the deepest value on a path of keys, and the keys that are left. Of repeated keys the last counts, as in the agents.
func (d *document) find(path []string) (v *hujson.Value, rest []string) {
	root, err := hujson.Parse([]byte(d.text + "\n"))
	if err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("%s: %w", d.name, err))
	}
	for v, rest = &root, path; len(rest) > 0; rest = rest[1:] {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			break
		}
		outer := v
		for i, m := range object.Members {
			if m.Name.Value.(hujson.Literal).String() == rest[0] {
				v = &object.Members[i].Value
			}
		}
		if v == outer {
			break
		}
	}
	return v, rest
}

func (d *document) has(path ...string) bool {
	_, rest := d.find(path)
	return len(rest) == 0
}

// set puts a JSON value at path, unless something is there.
func (d *document) set(value string, path ...string) {
	v, rest := d.find(path)
	if d.err != nil || len(rest) == 0 {
		return
	}
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		d.mistyped(v, path[:len(path)-len(rest)], "an object")
		return
	}
	for _, key := range slices.Backward(rest[1:]) {
		value = "{" + strconv.Quote(key) + ": " + value + "}"
	}
	var last *hujson.Value
	if n := len(object.Members); n > 0 {
		last = &object.Members[n-1].Value
	}
	d.insert(v, last, strconv.Quote(rest[0])+": ", value)
}

// addHook appends entry to an event's hooks, unless one of them runs Gateloop's already.
func (d *document) addHook(entry, event string) {
	d.set("[]", "hooks", event)
	v, _ := d.find([]string{"hooks", event})
	if d.err != nil {
		return
	}
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		d.mistyped(v, []string{"hooks", event}, "a list")
		return
	}
	bare := v.Clone()
	bare.Minimize() // a hook in a comment is none
	if regexp.MustCompile(`"command":"([^"\\]|\\.)*\bgateloop(\\"|')? +hook\b`).Match(bare.Pack()) {
		return
	}
	var last *hujson.Value
	if n := len(list.Elements); n > 0 {
		last = &list.Elements[n-1]
	}
	d.insert(v, last, "", entry)
}

func (d *document) mistyped(v *hujson.Value, path []string, want string) {
	d.err = jsonc.Problem{
		File: d.name, Line: 1 + strings.Count(d.text[:v.StartOffset], "\n"),
		Message: cmp.Or(strings.Join(path, "."), "the file") + " must be " + want,
	}
}

// insert adds an item to the end of an object or a list, after any comment there, and indented as the file is.
func (d *document) insert(container, last *hujson.Value, key, value string) {
	closing := container.EndOffset - 1
	outer, step := indentAt(d.text, container.StartOffset), "  "
	if first := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(d.text); first != nil {
		step = first[1]
	}
	var item bytes.Buffer
	d.err = json.Indent(&item, []byte(value), outer+step, step)
	added := strings.ReplaceAll("\n"+outer+step+key+item.String(), "\n", d.newline)

	at := len(strings.TrimRight(d.text[:closing], " \t\r\n"))
	head := d.text[:at]
	switch {
	case last == nil:
	case last.AfterExtra != nil: // which is how hujson marks a trailing comma
		added += ","
	default:
		head = head[:last.EndOffset] + "," + head[last.EndOffset:]
	}
	if !strings.Contains(d.text[at:closing], "\n") {
		added += d.newline + outer
	}
	d.text = head + added + d.text[at:]
}

// indentAt returns the indentation of the line that holds an offset.
func indentAt(s string, offset int) string {
	line := s[strings.LastIndexByte(s[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
