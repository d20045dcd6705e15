// Package jsonc reads the JSON with comments that users write, and names the line of every mistake.
package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/internal/text"
)

// Limits on a file, far above what a config or a workflow needs.
const (
	MaxSize  = 4 << 20
	MaxDepth = 100
)

// Problem is one mistake in a file.
type Problem struct {
	File    string
	Line    int // 0 where it is the whole file's
	Message string
	// Unknown marks a key that the target type does not have.
	Unknown bool
	// Pointer names the value that it is about, as in RFC 6901: "/checks/0". It is "" for the whole file.
	Pointer string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Document is a parsed file.
type Document struct {
	name string
	data []byte
	root hujson.Value
}

// ReadFile returns a file's content, reading no more than it takes for Parse to refuse it.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// Unmarshal parses data into v, and returns every problem as one error.
func Unmarshal(name string, data []byte, v any) error {
	doc, err := Parse(name, data)
	if err != nil {
		return err
	}
	return Join(doc.Decode(v))
}

// Join returns the problems as one error, or nil.
func Join(problems []Problem) error {
	errs := make([]error, len(problems))
	for i, p := range problems {
		errs[i] = p
	}
	return errors.Join(errs...)
}

// Parse reads data, which name stands for in messages. Its error is a Problem.
func Parse(name string, data []byte) (*Document, error) {
	if len(data) > MaxSize {
		return nil, Problem{File: name, Message: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20)}
	}
	data, err := text.Decode(data)
	if err != nil {
		return nil, Problem{File: name, Message: err.Error()}
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, Problem{File: name, Message: "the file is empty; it needs at least {}"}
	}
	if tooDeep(data) {
		return nil, Problem{File: name, Message: fmt.Sprintf("values are nested deeper than the limit of %d", MaxDepth)}
	}
	data = append(data, '\n') // ends a last line comment
	root, err := hujson.Parse(data)
	if err != nil {
		p := Problem{File: name, Message: err.Error()}
		if _, scanErr := fmt.Sscanf(p.Message, "hujson: line %d,", &p.Line); scanErr == nil {
			p.Message = "not valid JSON: " + text.Clip(errors.Unwrap(err).Error(), 200)
		}
		return nil, p
	}
	root.Standardize()
	return &Document{name, data, root}, nil
}

// tooDeep bounds the parser's recursion.
func tooDeep(data []byte) bool {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch rest := data[i:]; {
		case rest[0] == '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(rest, []byte("//")):
			comment, _, _ := bytes.Cut(rest, []byte("\n"))
			i += len(comment)
		case bytes.HasPrefix(rest, []byte("/*")):
			comment, _, _ := bytes.Cut(rest[2:], []byte("*/"))
			i += len(comment) + 3
		case rest[0] == '{' || rest[0] == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case rest[0] == '}' || rest[0] == ']':
			depth--
		}
	}
	return false
}

// Decode fills v, a pointer, and returns every unknown key, repeated key and value of the wrong type.
// What is right in the file is stored even where something else is wrong.
func (d *Document) Decode(v any) []Problem {
	c := checker{doc: d}
	c.check(&d.root, reflect.TypeOf(v), "")
	if err := json.Unmarshal(d.root.Pack(), v); err != nil && !c.mistyped {
		c.problems = append(c.problems, Problem{File: d.name, Message: strings.TrimPrefix(err.Error(), "json: ")})
	}
	return c.problems
}

// Problem places a message at the value that pointer names (RFC 6901: "/checks/0"), if the file has it.
func (d *Document) Problem(pointer, format string, args ...any) Problem {
	p := Problem{File: d.name, Message: fmt.Sprintf(format, args...), Pointer: pointer}
	if v := d.root.Find(pointer); v != nil {
		p.Line = d.line(v)
	}
	return p
}

func (d *Document) line(v *hujson.Value) int {
	return 1 + bytes.Count(d.data[:v.StartOffset], []byte("\n"))
}
