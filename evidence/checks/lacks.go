package checks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// This file finds what a check lacks that no trial could supply, since the user's checkout lacks it too.

// noteLacks adds to a result of the base what it failed for want of. To one of a change, it adds advice.
func (b *testBed) noteLacks(ctx context.Context, res *result) {
	red := failures(res.Run)
	if len(red) == 0 || b.trial != nil {
		return
	}
	if !b.isBase {
		b.adviseChange(ctx, res, red)
		return
	}
	failure := failureOf(res.Check, red)
	lack := func(why string, concerns func(Test) bool) {
		tests := slices.DeleteFunc(slices.Clone(red), func(t Test) bool { return !concerns(t) })
		if len(tests) == 0 {
			tests = red
		}
		res.Lacks = append(res.Lacks, lackOf(res.Run, tests, why))
	}
	says := func(words ...string) func(Test) bool {
		return func(t Test) bool { return text.ContainsOneOf(t.Message, words...) }
	}
	output := failure.Output + res.Output
	for _, tools := range registry.Toolchains {
		if tools.Uninstalled == nil || b.env.Setup != "" {
			continue
		}
		packages, install := tools.Uninstalled(ctx, toolchain.Lack{View: b.env.View, Check: res.Check.command(), Output: failure.Output})
		if len(packages) > 0 {
			where := strings.TrimSuffix("your checkout's "+install.Dir, "'s .")
			lack(fmt.Sprintf("because packages are not installed (%s). Run `%s` in %s.", text.Few(packages), proc.Join(install.Argv), where), says(packages...))
		}
	}
	for _, d := range b.env.Distrusted {
		if !d.Edited && strings.Contains(output, "`"+d.Command+"`") && strings.Contains(output, d.File) {
			lack(fmt.Sprintf("because you have not approved %s. Read it, and run `%s %s` in your checkout.", d.File, d.Command, proc.Join([]string{d.File})), says(d.Command))
		}
	}
	if install := missingVersion(failure.Output); install != "" {
		lack(fmt.Sprintf("because a version that the project asks for is not installed. Run `%s` in your checkout.", install), says())
	}
	if advice := missingTool(res.Output); advice != "" && res.Status == Unavailable && len(res.Lacks) == 0 {
		lack("because "+advice+".", says())
	}
	d, _ := b.diagnosed(res.Check)
	res.Lacks = withLacks(res.Lacks, d.Lacks)
	res.transient = res.transient || len(res.Lacks) > 0 // the user is about to mend it
}

// adviseChange explains a failure that the change's tests may owe to a clean tree.
func (b *testBed) adviseChange(ctx context.Context, res *result, red []Test) {
	if b.once {
		return
	}
	for _, d := range b.env.Distrusted {
		if d.Edited && strings.Contains(res.Output, "`"+d.Command+"`") {
			res.Gaps = append(res.Gaps, fmt.Sprintf("the change edits %s, and only you can approve that with `%s`", d.File, d.Command))
		}
	}
	base, _ := b.baseRun(res.Check.whole())
	failure := failureOf(res.Check, slices.DeleteFunc(red, func(t Test) bool { return base.Test(t.ID).Status.Red() }))
	if failure.Output = b.relative(failure.Output); failure.Output != "" {
		res.Detail = strings.TrimSpace(res.Detail + "\n" + b.env.ExplainIgnored(ctx, failure))
	}
}

// versionRefusal matches what rbenv and its kin, or asdf, print in the place of a program whose version is not installed.
var versionRefusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?m)^(\\w+env): version `([\\w.+-]+)' is not installed|^No (?:preset version installed|version is set) for command")
})

// missingVersion returns the command that installs the version that a version manager lacks, or "".
func missingVersion(output string) string {
	switch m := versionRefusal().FindStringSubmatch(output); {
	case m == nil:
		return ""
	case m[1] == "":
		return "asdf install"
	default:
		return m[1] + " install " + m[2]
	}
}
