package checks

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
)

// An Observation is a run of a few tests, made to see what they touch. It is not fit for a record.
type Observation struct {
	Run
	// Root is the checkout that they ran in.
	Root string
	// Opened has those of the watched files that were opened, for the tests or for their build. IsBlind means that the system could not watch.
	Opened  []string
	IsBlind bool
}

// Observe runs some tests of c on tree, once and with as few others as the runner allows, and watches some of the tree's files meanwhile.
// The tests may also write folder, unless that is "".
func (r *Runner) Observe(ctx context.Context, tree checkpoint.ID, c Check, tests []Test, watched []string, folder string) (o Observation, err error) {
	j := job{tree: tree, once: true, alone: true, skipsLinters: true}
	bed, checkout, err := r.newTestBed(ctx, j)
	if err != nil {
		return o, err
	}
	defer checkout.Release()
	o.Root = bed.dir
	var files []string
	for _, file := range watched {
		files = append(files, filepath.Join(bed.dir, file))
	}
	if stop, blind := watchOpens(files); blind != nil {
		o.IsBlind = len(watched) > 0
	} else {
		defer func() {
			for _, file := range stop() {
				o.Opened = append(o.Opened, strings.TrimPrefix(file, bed.dir+"/"))
			}
			slices.Sort(o.Opened)
		}()
	}
	if err := bed.prepare(ctx, checkout); err != nil {
		return o, err
	}
	defer bed.env.Close()
	if folder != "" {
		bed.env.Policy = bed.env.Policy.With(folder)
	}
	err = r.turns.alone(ctx, "checks", func() error {
		for _, step := range r.stepsBefore([]Check{c}) {
			if _, err := bed.run(ctx, step); err != nil {
				return err
			}
		}
		bed.needed = selectionOf(tests, c)
		res, err := bed.run(ctx, c)
		bed.finish(&res)
		o.Run = res.Run
		return err
	})
	return o, err
}

// RepeatOnBase runs some tests of c on the base once more. The result is not stored.
func (r *Runner) RepeatOnBase(ctx context.Context, c Check, tests []Test) (Run, error) {
	return r.judgedOne(ctx, job{tree: r.base, checks: []Check{c}, isBase: true, alone: true, once: true, part: selectionOf(tests, c)})
}
