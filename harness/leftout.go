package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint"
	"gateloop/internal/text"
)

// noteLeftOut keeps for the gate what the snapshot tree lacks of what was on disk, and names what the gate will not stop for.
func (r *run) noteLeftOut(tree checkpoint.ID) {
	s := r.state
	if w := r.space.worktree; w == nil {
		s.LeftOut = r.repo.LeftOut(tree)
	} else {
		s.LeftOut = w.LeftOut()
		for _, sentence := range checkpoint.DescribeLeftOut(r.repo.LeftOut(s.Summary.BaseTree), true) {
			r.remark("The run started without some of your uncommitted changes. %s", sentence)
		}
	}
	for _, sentence := range checkpoint.DescribeLeftOut(s.LeftOut, false) {
		r.remark("%s", sentence)
	}
}

// Limits on what an agent may leave in its folder of the record, all of which is hashed, copied and shown.
const (
	maxLeftBytes = 64 << 20
	maxLeftDepth = 8
)

// tidy removes from a call's folder what no record can hold, and says so. Links stay, as nothing follows them.
func (r *run) tidy(dir string) error {
	var removed []string
	room := int64(maxLeftBytes)
	err := filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil // it is gone, or is hashed as unreadable
		}
		info, err := d.Info()
		switch within := strings.TrimPrefix(name, dir+"/"); {
		case err != nil || name == dir || d.Type() == fs.ModeSymlink:
			return nil
		case d.IsDir() && strings.Count(within, "/") < maxLeftDepth:
			return os.Chmod(name, 0o700)
		case d.Type().IsRegular() && info.Size() <= room:
			room -= info.Size()
			return nil
		default:
			removed = append(removed, text.Clip(text.Line(within), 200))
		}
		if err := checkpoint.RemoveAll(name); err != nil || !d.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if len(removed) > 0 {
		r.remark("Removed from the agent's folder in the record, as too large, too deep or no file: %s.", text.Few(removed))
	}
	return err
}
