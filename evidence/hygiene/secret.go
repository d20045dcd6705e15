package hygiene

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"gateloop/evidence/delta"
	"gateloop/internal/secret"
)

// margin is how many lines around an addition are searched with it, as some formats span lines.
const margin = 5

// secrets finds the secrets that the change adds. One that only moved, or whose line was edited around it, was there already.
func (s *search) secrets(f *delta.File) (facts []Fact) {
	if len(f.Added) == 0 && !f.Binary {
		return nil
	}
	lines := bytes.SplitAfter(s.New.Read(f.Path), []byte("\n"))
	var near []byte
	for i, line := range lines {
		if !f.Binary && !delta.Overlaps(f.Added, i+1-margin, i+1+margin) {
			line = []byte("\n")
		}
		near = append(near, line...)
	}
	for _, m := range secret.Scan(f.Path, near) {
		found := string(bytes.Join(lines[min(m.Line, len(lines))-1:min(m.EndLine, len(lines))], nil))
		tokens := keyLike(found)
		isNew := func(token string) bool {
			if f.Binary {
				return !bytes.Contains(s.Old.Read(f.PathBefore()), []byte(token))
			}
			return !s.oldTokens()[token]
		}
		switch {
		case f.Binary && m.Generic, !f.Binary && !delta.Overlaps(f.Added, m.Line, m.EndLine):
		case len(tokens) > 0 && !slices.ContainsFunc(tokens, isNew), s.removed()[strings.TrimSpace(found)] > 0:
		case m.Generic:
			facts = append(facts, Fact{LikelySecret, f.Path, m.Line, m.Rule})
		default:
			facts = append(facts, Fact{Secret, f.Path, m.Line, m.Rule})
		}
	}
	facts = append(facts, s.ownSecrets(f, facts)...)
	slices.SortStableFunc(facts, func(a, b Fact) int { return len(a.Kind) - len(b.Kind) }) // the sure ones first, as the list is cut
	return facts
}

// ownSecrets finds the credentials of the user's environment, which need no provider's format to be known.
// One that the repository held already, such as the password of a test database, is none.
func (s *search) ownSecrets(f *delta.File, known []Fact) (facts []Fact) {
	content := s.New.Read(f.Path)
	for _, value := range s.environment.Values(content) {
		holds := func(file string) bool { return bytes.Contains(s.Old.Read(file), []byte(value)) }
		words := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
		if len(keyLike(value)) == 0 || len(words) == 0 || holds(f.PathBefore()) ||
			slices.ContainsFunc(s.Old.Containing(slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })), holds) {
			continue
		}
		before, _, _ := bytes.Cut(content, []byte(value))
		line := 1 + bytes.Count(before, []byte("\n"))
		if !slices.ContainsFunc(slices.Concat(known, facts), func(k Fact) bool { return k.Kind == Secret && k.Line == line }) {
			facts = append(facts, Fact{Secret, f.Path, line, "the value of a credential in the environment"})
		}
	}
	return facts
}

// keyLike returns the runs of text that could be a key or part of one.
func keyLike(text string) []string {
	runs := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"'`=:,;()[]{}<>\\", r) })
	return slices.DeleteFunc(runs, func(run string) bool {
		return len(run) < 10 || !strings.ContainsAny(run, "0123456789") && len(run) < 20
	})
}
