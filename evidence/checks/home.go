package checks

import (
	"context"
	"slices"
)

// maxHomeTries bounds the runs in which a check may show, one after another, where in the home folder it writes.
const maxHomeTries = 3

// withOwnHome runs a check again that failed after a refused write in the user's home folder, with a home folder of its own.
// It returns the first result unless that mends something.
func (b *testBed) withOwnHome(ctx context.Context, c Check, part selection, first result) (result, error) {
	var paths []string
	last := first
	for range maxHomeTries {
		denied := slices.DeleteFunc(b.env.DeniedAtHome(last.Output), func(path string) bool { return slices.Contains(paths, path) })
		if last.Status != Fail || len(denied) == 0 {
			break
		}
		paths = append(paths, denied...)
		undo, err := b.env.TryOwnHome(paths)
		if err == nil {
			last, err = b.executeAsUsual(ctx, c, part)
		}
		if err != nil {
			return first, err
		}
		if isWhole := last.Reported && last.Status == Fail; last.Status == Pass || isWhole && len(last.Red()) < len(first.Red()) {
			b.env.KeepOwnHome(paths)
			first, paths = last, nil
		} else {
			undo()
		}
	}
	return first, nil
}
