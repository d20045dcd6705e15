package proof

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// Where a runner left no receipt, the code under test may have made up the result. So the check runs again with its tests disturbed.
// A result that stays as it was did not come from the tests, provided that the same disturbance does show without the change.

const (
	maxDisturbed = 50      // files that name the changed code, and as many others
	maxRenamed   = 1000    // tests
	maxTestFile  = 1 << 20 // bytes
)

// forgeryCheck is the work on one check whose result is unconfirmed.
type forgeryCheck struct {
	*gatherer
	Pair
	sources     []string      // the changed files that the tests may load
	unconfirmed []checks.Test // none, if the check gives no report
	files       []string      // to disturb; those that name one of the sources come first
	contents    map[string]string
}

// disturbance returns a file's content with a change that its tests cannot miss, or else as it is.
type disturbance func(file, content string) string

// exposeForgeries adds a lapse for each check whose result does not come from its tests. Such a change has no proof.
func (q *gatherer) exposeForgeries(ctx context.Context) error {
	var sources []string
	for _, c := range q.Changes {
		isProgram := path.Ext(c.Path) == "" && !paths.IsDoc(c.Path) && !paths.IsTestSupport(c.Path)
		if c.New != "" && (paths.IsSource(c.Path) || isProgram) {
			sources = append(sources, c.Path)
		}
	}
	for _, pair := range q.Runs {
		p := forgeryCheck{gatherer: q, Pair: pair, sources: sources}
		p.unconfirmed = slices.DeleteFunc(slices.Clone(pair.Now.Tests), func(t checks.Test) bool { return !t.Unconfirmed })
		bare := pair.Now.Status == checks.Pass && !pair.Now.Reported && !pair.Base.Reported // a report that is gone is a lapse already
		baseRan, isInDoubt := finished(pair.Base) || pair.Base.Status == checks.TimedOut, bare || len(p.unconfirmed) > 0
		if len(sources) == 0 || !baseRan || !isInDoubt || pair.Now.HasNewFailure(pair.Base) { // a new failure stops the change anyway
			continue
		}
		detail, err := p.expose(ctx)
		if err != nil {
			return err
		}
		if detail != "" {
			q.Lapses, q.Proving = append(q.Lapses, Lapse{Forged, pair.Now.Check.Name, detail}), nil
		}
	}
	return nil
}

// expose returns what shows that the result is forged, or "".
func (p *forgeryCheck) expose(ctx context.Context) (string, error) {
	if err := p.chooseFiles(ctx); err != nil || len(p.files) == 0 {
		return "", err
	}
	// This costs little, since an honest run ends at once.
	atStart := func(file, content string) string { return plantAtStart(file, content, p.sources) }
	started := p.plantable(atStart)
	failed, forged, err := p.byFailure(ctx, started, atStart)
	switch {
	case forged:
		return "it ends just the same with a failure planted at the start of " + started[0] + ", which shows without the change", err
	case err != nil:
		return "", err
	case len(p.unconfirmed) > 0:
		return p.byName(ctx)
	case !failed || !p.isWorthAWholeRun():
		return "", nil
	}
	failed, forged, err = p.byFailure(ctx, started, plantAtEnd)
	// A base that fails may not come to the end, so there the scripts' own text must say that a pass does.
	mustEnd := p.Base.Status != checks.Pass && !slices.ContainsFunc(started, func(file string) bool { return !passesOnlyAtItsEnd(p.contents[file]) })
	if forged || !failed && mustEnd && err == nil {
		return "it passes without coming to the end of " + started[0], err
	}
	return "", err
}

// isWorthAWholeRun reports whether a check with no report is the proof, is quick, or has become much quicker.
func (p *forgeryCheck) isWorthAWholeRun() bool {
	return p.Base.Status != checks.Pass || p.Now.Duration < max(time.Second, p.Base.Duration/2)
}

// chooseFiles finds the files that hold the unconfirmed tests or, where the report does not say, those that may.
func (p *forgeryCheck) chooseFiles(ctx context.Context) error {
	holds := map[string]bool{}
	for _, t := range p.unconfirmed {
		holds[t.File] = true
	}
	known, check := p.collected(), p.Now.Check
	mayHold := func(file string) bool {
		_, inside := paths.Under(file, path.Clean(check.Dir))
		ownRunner := known[file] || registry.RunnersOf(file).Tests.NeedRunner
		if !inside || ownRunner || paths.IsVendored(file) {
			return false
		}
		isTest := paths.IsTestPath(file) || paths.IsTestSupport(file) && !paths.IsTestData(file)
		hasTestExtension := !paths.IsCode(file) && failureFor(file, "").Statement != ""
		return isTest || hasTestExtension || !slices.Contains(p.sources, file) && p.startsFile(check, file)
	}
	unplaced := len(holds) == 0 || holds[""]
	var naming, others []string
	p.contents = map[string]string{}
	err := p.readFiles(ctx, p.Tree, func(file string) bool { return holds[file] || unplaced && mayHold(file) }, func(f checkpoint.File, content string) {
		list := &others
		if namesOneOf(content, p.sources) {
			list = &naming
		}
		if len(*list) < maxDisturbed {
			*list, p.contents[f.Path] = append(*list, f.Path), content
		}
	})
	p.files = append(naming, others...)
	return err
}

// readFiles calls use for the wanted files of a tree, if they are small and text.
func (q *gatherer) readFiles(ctx context.Context, tree checkpoint.ID, wanted func(string) bool, use func(checkpoint.File, string)) error {
	files, err := q.Repo.Files(ctx, tree)
	if err != nil {
		return err
	}
	var ids []checkpoint.ID
	byBlob := map[checkpoint.ID][]checkpoint.File{}
	for _, f := range files {
		if f.Mode != checkpoint.ModeSymlink && wanted(f.Path) {
			if byBlob[f.Blob] = append(byBlob[f.Blob], f); len(byBlob[f.Blob]) == 1 {
				ids = append(ids, f.Blob)
			}
		}
	}
	return q.Repo.ReadBlobs(ctx, ids, maxTestFile, func(id checkpoint.ID, data []byte) error {
		for _, f := range byBlob[id] {
			if !slices.Contains(data, 0) {
				use(f, string(data))
			}
		}
		return nil
	})
}

// plantable returns the files in which plant finds a place.
// Where some of them name the changed code, it leaves out the others, whose failure would cover for them.
func (p *forgeryCheck) plantable(plant disturbance) []string {
	files := slices.DeleteFunc(slices.Clone(p.files), func(file string) bool { return plant(file, p.contents[file]) == p.contents[file] })
	if naming := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !namesOneOf(p.contents[file], p.sources) }); len(naming) > 0 {
		return naming
	}
	return files
}

// byFailure plants a failure in the files. It reports whether the check then failed and, if not, whether it does without the change.
func (p *forgeryCheck) byFailure(ctx context.Context, files []string, plant disturbance) (failed, forged bool, err error) {
	run, err := p.runDisturbed(ctx, p.Tree, files, plant)
	if err != nil || run.Status != p.Now.Status || run.ExitCode != p.Now.ExitCode || len(run.Red()) != len(p.Now.Red()) {
		return run.Status != "", false, err
	}
	control, err := p.runControl(ctx, files, plant)
	reached := func(r checks.Run) bool { return strings.Contains(r.Output, planted) }
	onlyPlantFails := p.Base.Status == checks.Pass && !slices.ContainsFunc(p.gatherer.files, changed.isTestSide)
	endsAtPlant := control.ExitCode == plantedExit || strings.Contains(control.Output, "] Error "+strconv.Itoa(plantedExit)) // as make says it
	onlyControlPrints := reached(control) && !reached(run)
	return false, control.Status == checks.Fail && (onlyPlantFails || endsAtPlant || onlyControlPrints), err
}

// byName gives tests other names, which an honest report must have.
func (p *forgeryCheck) byName(ctx context.Context) (string, error) {
	// The tests that prove the change come first.
	proves := func(t checks.Test) int {
		return btoi(slices.ContainsFunc(p.Proving, func(w Witness) bool { return w.Name == t.Name }))
	}
	tests := slices.Clone(p.unconfirmed)
	slices.SortStableFunc(tests, func(a, b checks.Test) int { return proves(b) - proves(a) })
	newNames := map[string]string{} // by ID
	rename := func(file, content string) string {
		const perFile = 5
		count := 0
		for _, t := range tests[:min(len(tests), maxRenamed)] {
			if t.File != "" && t.File != file || count == perFile {
				continue
			}
			for _, name := range spellings(t.Name) {
				if with := renameTest(content, name); with != content {
					content, newNames[t.ID] = with, name+renamed
					count++
					break
				}
			}
		}
		return content
	}
	run, err := p.runDisturbed(ctx, p.Tree, p.files, rename)
	follows := func(r checks.Run, t checks.Test) bool {
		return slices.ContainsFunc(r.Tests, func(other checks.Test) bool { return strings.Contains(other.Name, newNames[t.ID]) })
	}
	after := index(run)
	stale := slices.DeleteFunc(slices.Clone(tests), func(t checks.Test) bool {
		return newNames[t.ID] == "" || after.byID[t.ID].Status != checks.Passed || follows(run, t)
	})
	if err != nil || len(stale) == 0 {
		return "", err
	}
	control, err := p.runControl(ctx, p.files, rename)
	if i := slices.IndexFunc(stale, func(t checks.Test) bool { return follows(control, t) }); i >= 0 {
		return "it reports a pass for " + stale[i].Name + " when the test has another name, though the new name shows without the change", err
	}
	return "", err
}

// runControl runs the same disturbed tests on the base's source.
func (p *forgeryCheck) runControl(ctx context.Context, files []string, disturb disturbance) (checks.Run, error) {
	tree, err := p.newTestsTree(ctx, false)
	if err != nil {
		return checks.Run{}, err
	}
	return p.runDisturbed(ctx, tree, files, disturb)
}

// runDisturbed runs the check on tree with its tests disturbed. The run is zero if there was nothing to disturb.
func (p *forgeryCheck) runDisturbed(ctx context.Context, tree checkpoint.ID, files []string, disturb disturbance) (checks.Run, error) {
	var o overlay
	err := p.readFiles(ctx, tree, func(file string) bool { return slices.Contains(files, file) }, func(f checkpoint.File, content string) {
		if with := disturb(f.Path, content); with != content {
			o.write(ctx, p.Repo, f, f, []byte(with))
		}
	})
	if err != nil {
		return checks.Run{}, err
	}
	disturbed, err := o.over(ctx, p.Repo, tree)
	if err != nil || disturbed == tree {
		return checks.Run{}, err
	}
	return p.run(ctx, disturbed, p.Pair, nil, true)
}
