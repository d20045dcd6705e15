package impact

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

const maxSymbols = 200

// A Symbol is a definition that changed.
type Symbol struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"` // in the old file, for one that was removed
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Change string `json:"change"`
	// Public means that code outside its package can use it.
	Public bool `json:"public"`
	// Before and After are its signatures, where they differ.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// IsAPI reports whether the public interface changed, rather than what lies behind it.
func (s Symbol) IsAPI() bool { return s.Public && (s.Change == Added || s.breaks()) }

// breaks reports whether code that uses the symbol may need to change.
func (s Symbol) breaks() bool { return s.Change == Removed || s.Change == Signature }

// definitions holds everything of one name in a file: overloads, or one for each platform.
type definitions []lang.Def

func (defs definitions) signature() string {
	var all []string
	for _, d := range defs {
		all = append(all, d.Signature)
	}
	return strings.Join(slices.Compact(all), "; ")
}

func (defs definitions) touched(spans []checkpoint.Lines) bool {
	return slices.ContainsFunc(defs, func(d lang.Def) bool { return delta.Overlaps(spans, d.Start, d.End) })
}

func byName(file *lang.File) map[string]definitions {
	named := map[string]definitions{}
	for _, d := range file.Defs {
		if !d.Test {
			named[d.FullName()] = append(named[d.FullName()], d)
		}
	}
	return named
}

// sameSignature ignores what a formatter changes.
func sameSignature(a, b string) bool {
	bare := func(s string) string {
		return strings.NewReplacer(",)", ")", ",]", "]", ",}", "}", ",>", ">", `'`, `"`).Replace(strings.ReplaceAll(s, " ", ""))
	}
	return a == b || bare(a) == bare(b)
}

func changedSymbols(d *delta.Delta) []Symbol {
	symbols := []Symbol{}
	for i := range d.Files {
		if file := &d.Files[i]; paths.IsSource(file.Path) {
			symbols = append(symbols, fileSymbols(file)...)
		}
	}
	symbols = joinMoves(symbols)
	rank := func(s Symbol) int { return slices.Index([]bool{s.Public && s.breaks(), s.IsAPI(), true}, true) }
	slices.SortFunc(symbols, func(a, b Symbol) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Name, b.Name))
	})
	return symbols
}

func fileSymbols(file *delta.File) (symbols []Symbol) {
	before, after := byName(file.Before), byName(file.After)
	modules := &registry.Of(file.Path).Modules
	visible := modules.IsPrivate == nil || !modules.IsPrivate(file.Path, cmp.Or(file.After.Package, file.Before.Package))
	explained := map[string]bool{} // types with a changed member
	add := func(defs definitions, change, old, now string) {
		d := defs[0]
		explained[d.Parent] = true
		symbols = append(symbols, Symbol{file.Path, d.Start, d.FullName(), d.Kind, change, visible && d.Exported, old, now})
	}
	for name, now := range after {
		switch old, parent := before[name], now[0].Parent; {
		case old == nil && after[parent] != nil && before[parent] == nil: // Its new type says it all.
		case old == nil:
			add(now, Added, "", now.signature())
		case old[0].Exported && !now[0].Exported:
			add(old, Removed, old.signature(), "")
		case !sameSignature(old.signature(), now.signature()):
			add(now, Signature, old.signature(), now.signature())
		case !old[0].Exported && now[0].Exported:
			add(now, Added, "", now.signature())
		case now.touched(file.Added) || old.touched(file.Removed):
			add(now, Changed, "", "")
		}
	}
	for name, old := range before {
		if parent := old[0].Parent; after[name] == nil && !file.After.Broken && (before[parent] == nil || after[parent] != nil) {
			if file.After.Offers(name) { // It is defined elsewhere now, and imported here.
				add(old, Moved, "", "")
			} else {
				add(old, Removed, old.signature(), "")
			}
		}
	}
	if modules.ListsExports != nil && modules.ListsExports(file.Path) {
		for _, name := range file.Before.Names {
			if before[name] == nil && !file.After.Offers(name) && !file.After.Broken && !strings.HasPrefix(name, "_") {
				symbols = append(symbols, Symbol{File: file.Path, Name: name, Kind: "export", Change: Removed, Public: visible})
			}
		}
	}
	return slices.DeleteFunc(symbols, func(s Symbol) bool { return s.Change == Changed && explained[s.Name] })
}

// joinMoves makes one Symbol of a definition that leaves a file for another in its package, where a package is a folder.
func joinMoves(symbols []Symbol) []Symbol {
	key := func(s Symbol) string { return path.Dir(s.File) + " " + s.Name }
	left, arrived := map[string]string{}, map[string]bool{}
	for _, s := range symbols {
		if s.Change == Removed && registry.Of(s.File).Modules.PackageIsFolder {
			left[key(s)] = s.Before
		}
	}
	for i := range symbols {
		s := &symbols[i]
		if old, ok := left[key(*s)]; ok && s.Change == Added {
			if arrived[key(*s)] = true; sameSignature(old, s.After) {
				s.Change, s.After = Moved, ""
			} else {
				s.Change, s.Before = Signature, old
			}
		}
	}
	return slices.DeleteFunc(symbols, func(s Symbol) bool { return s.Change == Removed && arrived[key(s)] })
}
