package pack

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/index"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/rank"
	"gateloop/internal/text"
)

// A Neighbour is a source file that the packed code depends on, or that depends on it.
type Neighbour struct {
	Path string `json:"path"`
	// Of is the hit that it is a neighbour of.
	Of string `json:"of"`
	// Dependent is set when it mentions Names, which the hit defines. Otherwise it defines Names, which the hit uses.
	Dependent bool     `json:"dependent"`
	Names     []string `json:"names"`

	file int
}

// For each hit, and in each direction.
const maxNeighbours = 4

func (p *packer) neighbours(hits []rank.Hit) []Neighbour {
	all := []Neighbour{}
	for _, h := range hits {
		if s := p.source(h.File); len(s.shown) > 0 {
			all = slices.Concat(all, p.dependencies(h, s), p.dependents(h, s))
		}
	}
	return all
}

// dependencies returns the files that define what the hit's packed code uses:
// those that it imports and, in languages that need no import for that, those of its package.
func (p *packer) dependencies(h rank.Hit, s *source) []Neighbour {
	imported, err := p.Imports(p.ctx, h.File)
	p.err = cmp.Or(p.err, err)
	packaged := paths.SeesSiblings(h.Path)
	found := map[int][]string{}
	seen := map[string]bool{}
	for _, def := range s.defs {
		seen[string(def.Name)] = true
	}
	var postings []index.Posting
	for _, part := range s.shown {
		index.Identifiers([]byte(strings.Join(s.lines[part.first-1:part.last], "\n")), func(identifier []byte) {
			name := string(identifier)
			if seen[name] {
				return
			}
			seen[name] = true
			postings = p.Index.Postings(postings[:0], index.Definition(name))
			for _, posting := range postings {
				file := int(posting.File)
				takes := func(i rank.Import) bool {
					return i.File == file && (slices.Contains(i.Names, name) || len(i.Names) == 0 && !index.IsPlain(identifier))
				}
				// A name that the import took from a package's facade is defined somewhere behind it.
				forwarded := len(postings) == 1 && slices.ContainsFunc(imported, func(i rank.Import) bool { return slices.Contains(i.Names, name) })
				beside := packaged && len(postings) == 1 && path.Dir(p.path(file)) == path.Dir(h.Path)
				inReach := forwarded || beside || slices.ContainsFunc(imported, takes)
				if inReach && p.IsSource(file) && !slices.Contains(found[file], name) {
					found[file] = append(found[file], name)
				}
			}
		})
	}
	return p.closest(found, h, false)
}

// dependents returns the files that mention a name which only the hit's packed code defines.
func (p *packer) dependents(h rank.Hit, s *source) []Neighbour {
	found := map[int][]string{}
	for _, def := range s.defs {
		name := string(def.Name)
		elsewhere := func(posting index.Posting) bool { return int(posting.File) != h.File }
		if !s.isShown(def.Line) || slices.ContainsFunc(p.Index.Postings(nil, index.Definition(name)), elsewhere) {
			continue
		}
		users := p.Index.Containing(name)
		if index.IsPlain(def.Name[1:]) { // any comment may hold such a word, so the file must name the module too
			users = p.Index.Containing(name + " " + registry.ModuleName(h.Path))
		}
		for _, user := range users {
			if file, _ := p.Index.Find(user.Path); file != h.File && p.IsSource(file) && !slices.Contains(found[file], name) {
				found[file] = append(found[file], name)
			}
		}
	}
	return p.closest(found, h, true)
}

// closest returns the files that share the most names with a hit.
func (p *packer) closest(names map[int][]string, h rank.Hit, dependent bool) []Neighbour {
	const maxNames = 6
	var list []Neighbour
	for file, shared := range names {
		list = append(list, Neighbour{Path: p.path(file), Of: h.Path, Dependent: dependent, Names: shared[:min(len(shared), maxNames)], file: file})
	}
	slices.SortFunc(list, func(a, b Neighbour) int { return cmp.Or(len(b.Names)-len(a.Names), a.file-b.file) })
	return list[:min(len(list), maxNeighbours)]
}

// String says how the neighbour is tied to its hit, in Markdown.
func (n Neighbour) String() string {
	var names []string
	for _, name := range n.Names {
		names = append(names, Code(name))
	}
	if n.Dependent {
		return fmt.Sprintf("%s mentions %s of %s", Code(n.Path), strings.Join(names, ", "), Code(n.Of))
	}
	return fmt.Sprintf("%s defines %s for %s", Code(n.Path), strings.Join(names, ", "), Code(n.Of))
}

// addSignatures adds, hit by hit, the heads of the definitions next to its excerpts and of those that they use, and who uses it.
func (p *packer) addSignatures(hits []rank.Hit, neighbours []Neighbour) {
	const maxNearby, leastRoom = 12, 40
	listed := map[anchor]bool{}
	add := func(file int, defs []index.Def) {
		s := p.source(file)
		var heads strings.Builder
		for _, def := range defs {
			if at := (anchor{file: file, line: def.Line}); !s.isShown(def.Line) && !listed[at] {
				listed[at] = true
				fmt.Fprintf(&heads, "%d: %s\n", def.Line, s.signature(def))
			}
		}
		if heads.Len() > 0 {
			p.add(signatureSection, s.path, 0, "\n"+text.Fence("", heads.String()))
		}
	}
	for _, h := range hits {
		add(h.File, p.source(h.File).nearby(maxNearby))
		for _, n := range neighbours {
			switch {
			case n.Of != h.Path:
			case n.Dependent:
				p.add(signatureSection, "", 0, "- "+n.String()+"\n")
			case p.room(signatureSection, n.Path) >= leastRoom:
				other := func(def index.Def) bool { return !slices.Contains(n.Names, string(def.Name)) }
				defs := slices.DeleteFunc(slices.Clone(p.source(n.file).defs), other)
				add(n.file, defs[:min(len(defs), maxNearby)])
			}
		}
	}
}

// nearby returns the definitions that are closest to the excerpts without being in them, in the file's order.
func (s *source) nearby(limit int) []index.Def {
	distance := func(def index.Def) int {
		least := len(s.lines)
		for _, part := range s.shown {
			least = min(least, max(part.first-def.Line, def.Line-part.last))
		}
		return least
	}
	defs := slices.DeleteFunc(slices.Clone(s.defs), func(def index.Def) bool { return s.isShown(def.Line) })
	slices.SortStableFunc(defs, func(a, b index.Def) int { return distance(a) - distance(b) })
	defs = defs[:min(len(defs), limit)]
	slices.SortFunc(defs, func(a, b index.Def) int { return a.Line - b.Line })
	return defs
}
