package recorder

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/internal/text"
)

// Limits on what an agent may leave in its folder of the record, all of which is hashed, copied and shown.
const (
	maxLeftBytes = 64 << 20
	maxLeftDepth = 8
)

// Tidy removes from a call's folder what no record can hold, and says so. Links stay, as nothing follows them.
func (r *Recorder) Tidy(dir string) error {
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
		r.Remark("Removed from the agent's folder in the record, as too large, too deep or no file: %s.", text.Few(removed))
	}
	return err
}

// maskFileNames renames what an agent has named after a secret in its folder of the record.
func (r *Recorder) maskFileNames() {
	var paths []string
	_ = filepath.WalkDir(r.Files.Iteration(r.State.Iteration()), func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	for i, path := range slices.Backward(paths[1:]) {
		if dir, name := filepath.Split(path); r.Mask.String(name) != name {
			_ = os.Rename(path, fmt.Sprint(dir, i, "-", r.Mask.String(name)))
		}
	}
}
