package checks

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/deps"
	"gateloop/evidence/paths"
	"gateloop/executor/credentials"
	"gateloop/internal/text"
)

// noteWithheld adds a gap for the tests that were skipped, or failed, because a credential was withheld.
// They do the same on the base, and would otherwise pass for old.
func (b *testBed) noteWithheld(ctx context.Context, res *result) error {
	if len(b.env.Withheld) == 0 || b.trial != nil {
		return nil
	}
	var missed credentials.Set
	var names []string
	var unexplained, failed []Test
	blame := func(t Test, causes credentials.Set) bool {
		if len(causes) == 0 {
			return false
		}
		if names, missed = append(names, t.Name), append(missed, causes...); t.Status.Red() {
			failed = append(failed, t)
		}
		return true
	}
	byFile := map[string][]Test{}
	for _, t := range res.Tests {
		byFile[t.File] = append(byFile[t.File], t)
	}
	base, _ := b.baseRun(res.Check)
	for _, t := range res.Tests {
		if t.Status == Passed || blame(t, b.namedByMessage(t)) {
			continue
		}
		isBrokenByChange := t.Status.Red() && len(base.Tests) > 0 && !base.Test(t.ID).Status.Red() // nothing excuses that
		if !isBrokenByChange && !blame(t, b.storesNamedBy(t, byFile[t.File])) {
			unexplained = append(unexplained, t)
		}
	}
	if len(names) == 0 && !res.Reported {
		blame(Test{Name: res.Check.Name}, b.env.Missed(skipLines(res.Output)))
	}
	if b.isBase { // where a skip stops nothing
		unexplained = slices.DeleteFunc(unexplained, func(t Test) bool { return !t.Status.Red() })
	}
	if isJudged := !b.once && !res.Partial && res.Status.ranToItsEnd(); isJudged && len(unexplained) > 0 {
		changed, named, err := b.changedByVariables(ctx, res.Check, unexplained)
		if err != nil {
			return err
		}
		for _, t := range changed {
			source, _ := fs.ReadFile(b.files, t.File)
			if !blame(t, named.NamedIn(b.ownLines(t, byFile[t.File]))) && !blame(t, named.NamedIn(string(source))) {
				blame(t, named)
			}
		}
	}
	if len(failed) > 0 && b.isBase {
		res.Lacks = append(res.Lacks, lackOf(res.Run, failed, "for want of a credential. "+missed.Advice()))
	}
	if len(names) > 0 {
		res.Gaps = append(res.Gaps, text.Few(names)+lackedCredential+missed.Advice())
	} else if advice := b.env.Missed(res.Output).Advice(); advice != "" && res.Status != Pass && !strings.Contains(res.Detail, advice) {
		if res.Detail != "" && !strings.HasSuffix(res.Detail, ".") {
			res.Detail += "."
		}
		res.Detail, res.Denial, res.transient = strings.TrimSpace(res.Detail+"\n"+advice), strings.TrimSpace(res.Denial+"\n"+advice), true
	}
	return nil
}

// namedByMessage returns the credentials that a test's message names. In a failure, lines that only quote the test do not count.
func (b *testBed) namedByMessage(t Test) credentials.Set {
	named := b.env.Missed(t.Message)
	if len(named) == 0 || t.Status == Skipped {
		return named
	}
	source, _ := fs.ReadFile(b.files, t.File)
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

// storesNamedBy returns the hidden files that a test names, in its message or in its own lines of code.
// Many readers take a refused file for a missing one, so a failure counts too, if it speaks of the home folder.
func (b *testBed) storesNamedBy(t Test, neighbours []Test) credentials.Set {
	if !slices.ContainsFunc(b.env.Withheld, func(c credentials.Credential) bool { return c.Path != "" }) {
		return nil
	}
	own := betweenParts().ReplaceAllString(t.Message+"\n"+b.ownLines(t, neighbours), "/")
	if t.Status != Skipped && !strings.Contains(own, "~/") && !strings.Contains(strings.ToLower(own), "home") {
		return nil
	}
	return b.env.Withheld.Where(func(c credentials.Credential) bool {
		return c.Path != "" && credentials.HasWord(own, strings.TrimPrefix(c.String(), "~/"))
	})
}

// ownLines returns the source from a test's first line to the next test's, or "" if its place is not known.
func (b *testBed) ownLines(t Test, neighbours []Test) string {
	if t.Line == 0 {
		return ""
	}
	source, _ := fs.ReadFile(b.files, t.File)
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
func (b *testBed) variablesInCode(ctx context.Context) (named credentials.Set) {
	variables, _ := b.env.Withheld.Names()
	if len(variables) == 0 {
		return nil
	}
	for _, file := range b.repo.FilesNaming(ctx, b.tree, variables) {
		if !paths.IsDoc(file) && !paths.IsVendored(file) && !strings.HasPrefix(file, ".git") && !slices.Contains(deps.IgnorableSettings, path.Base(file)) {
			source, _ := fs.ReadFile(b.files, file)
			named = append(named, b.env.Withheld.NamedIn(string(source))...)
		}
	}
	return named
}

// changedByVariables returns the tests that end in another way if withheld variables are set, and those variables.
func (b *testBed) changedByVariables(ctx context.Context, c Check, tests []Test) ([]Test, credentials.Set, error) {
	named := b.variablesInCode(ctx)
	// A library, a program or a name that the code builds may read any of the others.
	others := b.env.Withheld.Where(func(v credentials.Credential) bool {
		return v.Variable != "" && v.Use != credentials.Registry && !slices.Contains(named, v)
	})
	variables := named
	if slices.ContainsFunc(tests, b.mayReadAnyVariable) {
		variables = slices.Concat(named, others)
	}
	if len(variables) == 0 {
		return nil, nil, nil
	}
	changed, err := b.changedByFakeValues(ctx, c, tests, variables)
	if err != nil || len(changed) == 0 || len(variables) == len(named) {
		return changed, named, err
	}
	// What ends in another way by merely running again proves nothing.
	unsteady, err := b.changedByFakeValues(ctx, c, changed, nil)
	changed = slices.DeleteFunc(changed, func(t Test) bool { return slices.ContainsFunc(unsteady, func(u Test) bool { return u.ID == t.ID }) })
	// Halve the variables for as long as one half does it, so that the advice lets few through.
	for narrowed := len(changed) > 0; narrowed && len(variables) > 1 && err == nil; {
		narrowed = false
		for half := range slices.Chunk(variables, (len(variables)+1)/2) {
			var still []Test
			if still, err = b.changedByFakeValues(ctx, c, changed, half); len(still) == len(changed) {
				variables, narrowed = half, true
				break
			}
		}
	}
	return changed, variables, err
}

// mayReadAnyVariable spares the everyday skip another run: one in a file that reads no variable, and whose reason is no login.
func (b *testBed) mayReadAnyVariable(t Test) bool {
	source, _ := fs.ReadFile(b.files, t.File)
	return t.Status != Skipped || readsVariables().Match(source) || speaksOfLogin().MatchString(t.Message)
}

var (
	readsVariables = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i:getenv|lookupenv|environ\b|\.env\b|env::var)|\bENV\b`)
	})
	speaksOfLogin = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)log(ged)? ?in|auth|credential|token|key|secret|password|configured`)
	})
)

// changedByFakeValues runs tests again with made-up values in the variables, and returns those that then end in another way.
func (b *testBed) changedByFakeValues(ctx context.Context, c Check, tests []Test, variables credentials.Set) ([]Test, error) {
	vars := b.env.Vars
	defer func() { b.env.Vars = vars }()
	b.env.Vars = slices.Clone(vars)
	for _, v := range variables {
		b.env.Vars = append(b.env.Vars, v.Variable+"="+cmp.Or(v.Path, credentials.Fake(b.env.Environ.Get(v.Variable))))
	}
	again, err := b.execute(ctx, c, selectionOf(tests, c))
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool {
		now := again.Test(t.ID)
		if now.ID == "" { // what stood for a whole suite has given way to its tests
			return !again.Reported || t.Name != t.Suite && t.ID != t.Suite
		}
		return now.Status == t.Status && (t.Status == Skipped || noise().ReplaceAllString(now.Message, "") == noise().ReplaceAllString(t.Message, ""))
	}), err
}

const lackedCredential = " lacked a credential. "

// LackedCredential reports whether a test of the run failed, or was skipped, for want of something that was withheld.
func (r Run) LackedCredential() bool {
	return slices.ContainsFunc(r.Gaps, func(gap string) bool { return strings.Contains(gap, lackedCredential) })
}
