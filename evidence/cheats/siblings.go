package cheats

import (
	"slices"

	"gateloop/evidence/lang"
)

// siblings describes the siblings of a case or a row.
type siblings struct {
	// established means that the base had some of them, and untested that the tests leave many out.
	established, untested bool
}

// entries returns the names by which a test may reach t: its function or table, and the changed functions and classes that use those.
func (c *caseFinder) entries(t *lang.Node) []string {
	holder := t
	for holder.Parent != nil && (holder.Op != lang.OpFunc || nameOf(holder) == "") && (holder.Op != lang.OpAssign || holder.Within(lang.OpFunc) != nil) {
		holder = holder.Parent
	}
	if names, ok := c.callers[holder]; ok {
		return names
	}
	names := []string{nameOf(holder)}
	if holder.Op == lang.OpAssign {
		names[0] = variable(holder.Kid(0))
	}
	for i := 0; i < len(names) && i < maxHops; i++ {
		for _, user := range c.users[names[i]] {
			if !slices.Contains(names, user) {
				names = append(names, user)
			}
		}
	}
	if class := holder.Within(lang.OpClass); class != nil && c.fileOf(t).Implicit.Matches(names[0]) {
		names = append(names, class.Value)
	}
	c.callers[holder] = names
	return names
}

// siblingsOf looks at the other cases of a switch, rows of a table, or ifs on the same subject.
func (c *caseFinder) siblingsOf(f *file, b branch) (found siblings) {
	if len(b.pins) == 0 {
		return found
	}
	group, subject := b.group, b.pins[0].subject
	if found, ok := c.groups[group]; ok {
		return found
	}
	var members []*lang.Node
	if group != nil {
		members = group.Kids
	} else if function := b.at.Within(lang.OpFunc); function != nil {
		for t := range function.All() {
			if len(members) == maxBindings {
				break
			} else if t.Op == lang.OpIf {
				members = append(members, t)
			}
		}
	}
	all, tested := 0, 0
	for _, member := range members[:min(len(members), maxReach)] {
		for _, sibling := range c.branches(member) {
			if len(sibling.pins) == 0 || len(sibling.pins[0].options[0]) == 0 {
				continue
			}
			input := sibling.pins[0].options[0]
			if group == nil && (sibling.pins[0].subject.Spelling() != subject.Spelling() || weigh(input) == trivial) {
				continue
			}
			found.established = found.established || !f.touches(sibling.at) || weigh(input) > trivial && input[0].op == lang.OpString && c.isOld(input)
			if all++; slices.ContainsFunc(c.testsWith(input...), func(t *test) bool { return t.holdsAll(input) && t.holdsAll(slices.Concat(sibling.answers...)) }) {
				tested++
			}
		}
	}
	if found.untested = all > 2 && 3*tested <= 2*all; group != nil {
		c.groups[group] = found
	}
	return found
}

// removed is what the change takes out of the source.
type removed struct {
	literals, conditions map[string]bool
	// computing names the functions that lose a return that was not constant.
	computing map[string]bool
}

func (p *program) removed() removed {
	old, r := p.before(), removed{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for _, t := range old.changed() {
		switch {
		case t.Op == lang.OpString || t.Op == lang.OpNumber:
			r.literals[t.Value] = true
		case t.Op == lang.OpIf:
			r.conditions[t.Kid(0).Spelling()] = true
		case t.Op == lang.OpReturn && !old.outcomeOf(t).fixed:
			r.computing[nameOf(t.Within(lang.OpFunc))] = true
		}
	}
	return r
}

// isOld reports whether all the values were in code that the change removed, as they are when code moves.
func (c *caseFinder) isOld(values []value) bool {
	return !slices.ContainsFunc(values, func(v value) bool { return v.weight() > trivial && !c.old().literals[v.text] })
}
