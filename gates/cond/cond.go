// Package cond evaluates conditions written as Python expressions, with Python's meaning.
//
// A condition is parsed with the Python grammar and lowered to an expr program.
// expr supplies the control flow: branches, bindings and loops.
// Every operation on a value calls back into this package, because expr's own operators differ from Python's.
package cond

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
)

// The limits on a condition. Those on its text are checked by Compile, the others as it runs.
const (
	maxSource  = 8 << 10
	maxNesting = 200
	// maxWork counts operations, items visited or made, and runs of 16 bytes of text.
	maxWork    = 5_000_000
	maxIntBits = 4096
)

// Condition is a compiled condition. It is safe for concurrent use.
type Condition struct {
	program   *vm.Program
	constants []any
}

// frame is what a lowered program can see.
type frame struct {
	K     []any            // the condition's literals
	Var   func(string) any // a variable, by name
	Op    func(...any) any // an operation, by name, and its arguments
	Is    func(any) bool   // truthiness
	Items func(any) []any  // iteration
}

// Compile checks a condition that may use the variables in names.
// It refuses bad syntax, unknown names, and the parts of Python that conditions lack.
func Compile(source string, names []string) (*Condition, error) {
	source = strings.TrimSpace(source)
	switch {
	case source == "":
		return nil, errors.New("the condition is empty")
	case len(source) > maxSource:
		return nil, fmt.Errorf("the condition has %d bytes; the limit is %d", len(source), maxSource)
	}
	root, err := parse(source)
	if err != nil {
		return nil, err
	}
	l := lowerer{names: names}
	lowered := l.value(root, nil)
	if l.err != nil {
		return nil, l.err
	}
	program, err := expr.Compile(lowered, expr.Env(frame{}), expr.Optimize(false), expr.MaxNodes(0))
	if err != nil {
		return nil, fmt.Errorf("compile the condition: %w", err)
	}
	return &Condition{program: program, constants: l.constants}, nil
}

// Eval reports whether the condition holds.
// Where Python would raise, or a limit is passed, it does not hold and why says so; otherwise why is empty.
//
// A variable is nil, a bool, a number, a string, a list of strings, or anything else as encoding/json writes it.
// Maps iterate in key order; structs and json.RawMessage in their own.
func (c *Condition) Eval(vars map[string]any) (holds bool, why string) {
	result, err := c.run(vars)
	if err != nil {
		return false, err.Error()
	}
	return truth(result), ""
}

func (c *Condition) run(vars map[string]any) (any, error) {
	m := &machine{}
	loaded := map[string]any{}
	result, err := expr.Run(c.program, frame{
		K:     c.constants,
		Is:    truth,
		Items: m.items,
		Op: func(args ...any) any {
			m.spend(1)
			return operations[args[0].(string)].run(m, args[1:])
		},
		Var: func(name string) any {
			if _, ok := loaded[name]; !ok {
				v, given := vars[name]
				if !given {
					raise("NameError", "name '%s' is not defined", name)
				}
				loaded[name] = fromGo(v)
			}
			return loaded[name]
		},
	})
	if raised, ok := errors.AsType[*exception](err); ok {
		return nil, raised
	}
	return result, err
}

// exception is what Python would raise. It travels as a panic, which expr turns into an error.
type exception struct{ class, message string }

func (e *exception) Error() string { return e.class + ": " + e.message }

func raise(class, format string, args ...any) {
	panic(&exception{class, fmt.Sprintf(format, args...)})
}

// machine meters one evaluation.
type machine struct{ work int }

// spend is called before the work is done, so that the limit bounds memory too.
func (m *machine) spend(units int) {
	if m.work += units; m.work > maxWork {
		raise("LimitError", "the condition needs more than %d steps", maxWork)
	}
}

func (m *machine) spendText(bytes int) { m.spend(bytes / 16) }
