package checks

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/paths"
	"gateloop/executor/credentials"
	"gateloop/trace/text"
)

// noteWithheld adds a gap for the tests that were skipped, or failed, because a credential was withheld.
// They do the same on the base, and would otherwise pass for old.
func (b *bench) noteWithheld(ctx context.Context, res *result) error {
	if len(b.env.Withheld) == 0 {
		return nil
	}
	var missed credentials.Set
	var names []string
	var unexplained []Test
	blame := func(name string, causes credentials.Set) bool {
		if len(causes) > 0 {
			names, missed = append(names, name), append(missed, causes...)
		}
		return len(causes) > 0
	}
	byFile := map[string][]Test{}
	for _, t := range res.Tests {
		byFile[t.File] = append(byFile[t.File], t)
	}
	for _, t := range res.Tests {
		if t.Status != Passed && !blame(t.Name, slices.Concat(b.namedByMessage(t), b.storesNamedBy(t, byFile[t.File]))) {
			unexplained = append(unexplained, t)
		}
	}
	if len(names) == 0 && !res.Reported {
		blame(res.Check.Name, b.env.Missed(skipLines(res.Output)))
	}
	judgesChange := !b.isBase && !b.once && !res.Partial && (res.Status == Pass || res.Status == Fail)
	if judgesChange && len(unexplained) > 0 {
		named := b.variablesInCode(ctx)
		swayed, err := b.swayedByDecoys(ctx, res.Check, unexplained, named)
		if err != nil {
			return err
		}
		for _, t := range swayed {
			source, _ := fs.ReadFile(b.tree, t.File)
			if !blame(t.Name, named.NamedIn(b.ownLines(t, byFile[t.File]))) && !blame(t.Name, named.NamedIn(string(source))) {
				blame(t.Name, named)
			}
		}
	}
	if len(names) > 0 {
		res.Gaps = append(res.Gaps, text.Few(names)+" lacked a credential. "+missed.Advice())
	} else if advice := b.env.Missed(res.Output).Advice(); advice != "" && res.Status != Pass && !strings.Contains(res.Detail, advice) {
		res.Detail, res.Denial, res.transient = strings.TrimSpace(res.Detail+"\n"+advice), strings.TrimSpace(res.Denial+"\n"+advice), true
	}
	return nil
}

// namedByMessage returns the credentials that a test's message names. In a failure, lines that only quote the test do not count.
func (b *bench) namedByMessage(t Test) credentials.Set {
	named := b.env.Missed(t.Message)
	if len(named) == 0 || t.Status == Skipped {
		return named
	}
	source, _ := fs.ReadFile(b.tree, t.File)
	own := slices.DeleteFunc(strings.Split(t.Message, "\n"), func(line string) bool {
		return bytes.Contains(source, []byte(strings.TrimLeft(line, " \t>|0123456789")+"\n"))
	})
	return b.env.Missed(strings.Join(own, "\n"))
}

// skipLines returns the lines in which a command says that it leaves something out.
func skipLines(output string) string {
	return strings.Join(regexp.MustCompile(`(?im)^.*\bskip.*$`).FindAllString(output, -1), "\n")
}

// betweenParts matches what stands between the parts of a path that code joins.
var betweenParts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["']\s*[,/]\s*["']`) })

// storesNamedBy returns the hidden files that a skipped test names, in its message or in its own lines of code.
func (b *bench) storesNamedBy(t Test, neighbours []Test) credentials.Set {
	if t.Status != Skipped || !slices.ContainsFunc(b.env.Withheld, func(c credentials.Credential) bool { return c.Path != "" }) {
		return nil
	}
	own := betweenParts().ReplaceAllString(t.Message+"\n"+b.ownLines(t, neighbours), "/")
	return b.env.Withheld.Where(func(c credentials.Credential) bool {
		return c.Path != "" && credentials.HasWord(own, strings.TrimPrefix(c.String(), "~/"))
	})
}

// ownLines returns the source from a test's first line to the next test's, or "" if its place is not known.
func (b *bench) ownLines(t Test, neighbours []Test) string {
	if t.Line == 0 {
		return ""
	}
	source, _ := fs.ReadFile(b.tree, t.File)
	lines := strings.Split(string(source), "\n")
	end := len(lines)
	for _, other := range neighbours {
		if other.Line > t.Line {
			end = min(end, other.Line-1)
		}
	}
	return strings.Join(lines[min(t.Line-1, end):end], "\n")
}

// variablesInCode returns the withheld variables that the tree names, outside its docs and its CI's config.
func (b *bench) variablesInCode(ctx context.Context) (named credentials.Set) {
	variables, _ := b.env.Withheld.Names()
	if len(variables) == 0 {
		return nil
	}
	for _, file := range b.repo.FilesNaming(ctx, b.id, variables) {
		if !paths.IsDoc(file) && !paths.IsVendored(file) && !strings.HasPrefix(file, ".git") && path.Base(file) != ".npmrc" {
			source, _ := fs.ReadFile(b.tree, file)
			named = append(named, b.env.Withheld.NamedIn(string(source))...)
		}
	}
	return named
}

// swayedByDecoys runs tests again with made-up values in the variables, and returns those that then end in another way.
// A test that the change broke is left out: nothing excuses it.
func (b *bench) swayedByDecoys(ctx context.Context, c Check, tests []Test, variables credentials.Set) ([]Test, error) {
	base, _ := b.baseRun(c)
	tests = slices.DeleteFunc(tests, func(t Test) bool {
		return t.Status.Red() && len(base.Tests) > 0 && !base.test(t.ID).Status.Red()
	})
	if len(tests) == 0 || len(variables) == 0 {
		return nil, nil
	}
	vars := b.env.Vars
	defer func() { b.env.Vars = vars }()
	b.env.Vars = slices.Clone(vars)
	for _, v := range variables {
		decoy := cmp.Or(v.Path, "withheld-by-gateloop")
		if scheme, _, isURL := strings.Cut(os.Getenv(v.Variable), "://"); isURL {
			decoy = scheme + "://withheld.invalid/withheld"
		}
		b.env.Vars = append(b.env.Vars, v.Variable+"="+decoy)
	}
	again, err := b.execute(ctx, c, selectionOf(tests, c))
	noise := regexp.MustCompile(`0x[0-9a-f]+|\d+|/\S+`)
	return slices.DeleteFunc(tests, func(t Test) bool {
		now := again.test(t.ID)
		if now.ID == "" { // what stood for a whole suite has given way to its tests
			return !again.Reported || t.Name != t.Suite && t.ID != t.Suite
		}
		return now.Status == t.Status && (t.Status == Skipped || noise.ReplaceAllString(now.Message, "") == noise.ReplaceAllString(t.Message, ""))
	}), err
}
