package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gateloop/internal/text"
)

// Follower is told in a line which run starts, and then how it ended. It is called by one goroutine at a time, and may be nil.
type Follower func(line string, ended bool)

// Follow has f told of each run from now on. Call it before any check runs.
func (r *Runner) Follow(f Follower) { r.follower = f }

type purposeKey struct{}

// For returns a context whose runs are named for what they find out. The words follow the check's name, as in "with the old tests".
func For(ctx context.Context, purpose string) context.Context {
	return context.WithValue(ctx, purposeKey{}, purpose)
}

func (r *Runner) tell(ended bool, format string, args ...any) {
	if r.follower == nil {
		return
	}
	r.telling.Lock()
	defer r.telling.Unlock()
	r.follower(r.options.Mask.String(fmt.Sprintf(format, args...)), ended)
}

// announce tells that a part of c starts. The function that it returns tells the result.
func (b *testBed) announce(ctx context.Context, c Check, part selection) (end func(Run)) {
	if b.adjust != nil { // the many runs of [Trials] are told as one
		return func(Run) {}
	}
	name, isWhole := b.nameOfRun(ctx, c), len(part.files) == 0
	b.started = c.identity()
	switch last, known := b.lastExtent(c); {
	case len(part.tests) > 0:
		b.tell(false, "%s: %s", name, text.Count(len(part.tests), "test"))
	case !isWhole:
		b.tell(false, "%s: %s", name, text.Count(len(slices.Compact(slices.Sorted(slices.Values(part.files)))), "test file"))
	case known:
		b.tell(false, "%s: %s", name, last)
	default:
		b.tell(false, "%s", name)
	}
	return func(run Run) {
		if ctx.Err() != nil {
			return
		}
		b.tell(true, "%s: %s, %s", name, outcomeOf(run), seconds(run.Duration))
		isTypical := run.Status == Pass || run.Status == Fail && b.isBase // a change's failure may cut it short
		if isUsual := ctx.Value(purposeKey{}) == nil; isWhole && isUsual && isTypical && !b.once {
			b.noteExtent(run)
		}
	}
}

// nameOfRun says what runs, and what for.
func (b *testBed) nameOfRun(ctx context.Context, c Check) string {
	purpose, _ := ctx.Value(purposeKey{}).(string)
	switch {
	case b.repo.Outer() != b.repo: // the author may read the progress, and a command may name the exam's files
		return "the exam"
	case b.isBase && b.once && b.trial == nil:
		purpose = "on the base, to confirm"
	case b.isBase && b.trial == nil:
		purpose = "on the base"
	case b.once:
		purpose = cmp.Or(purpose, "on a variant of the change")
	}
	name := c.Name + " " + cmp.Or(purpose, "on the change")
	if b.started == c.identity() {
		return "retry of " + name
	}
	return name
}

// outcomeOf counts a run's tests by their result, or else gives its status.
func outcomeOf(run Run) string {
	counts := map[TestStatus]int{}
	for _, t := range run.Tests {
		if !IsCommand(t) {
			counts[t.Status]++
		}
	}
	var parts []string
	for _, status := range []TestStatus{Passed, Failed, Broken, Skipped} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	isExplained := len(parts) > 0 && (run.Status == Pass || run.Status == Fail && counts[Failed]+counts[Broken] > 0)
	if !isExplained {
		words := map[Status]string{Pass: "passed", Fail: "the command failed", TimedOut: "timed out"}
		parts = append(parts, cmp.Or(words[run.Status], "could not run"))
	}
	return strings.Join(parts, ", ")
}

func seconds(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}

// variantPause is the least time between two lines about variants.
const variantPause = 10 * time.Second

// variants tells of the runs of [Trials] in a few lines.
type variants struct {
	*Runner
	runs          int
	started, told time.Time
}

const variantsName = "variants of the changed code"

func (r *Runner) startVariants() *variants {
	r.tell(false, variantsName)
	return &variants{Runner: r, started: time.Now(), told: time.Now()}
}

// count notes a run of so many tests that starts.
func (v *variants) count(tests int) {
	if v.runs++; time.Since(v.told) >= variantPause {
		v.told = time.Now()
		v.tell(false, "%s: run %d, %s", variantsName, v.runs, text.Count(tests, "test"))
	}
}

func (v *variants) end() {
	v.tell(true, "%s: %s, %s", variantsName, text.Count(v.runs, "run"), seconds(time.Since(v.started)))
}
