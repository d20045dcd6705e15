package checkpoint

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// Where git normalises line endings, a blob does not say which ones its file
// has, and git's choice at checkout need not be what the user has on disk. So
// the files that Gateloop writes take theirs from the user's own.

// maxText bounds the files whose line endings are looked at.
const maxText = 16 << 20

var lf, crlf = []byte("\n"), []byte("\r\n")

// setsEndings reports whether a file of attributes has git normalise any line endings.
func setsEndings(attributes []byte) bool {
	return slices.ContainsFunc(strings.Fields(string(attributes)), func(field string) bool {
		name, _, _ := strings.Cut(field, "=")
		return name == "text" || name == "eol" || name == "crlf"
	})
}

// normalises reports whether git may normalise the line endings of any file in tree.
func (s *Store) normalises(ctx context.Context, tree []File) bool {
	return s.config.normalises || slices.ContainsFunc(tree, func(f File) bool {
		if !isAttributes(f.Path) {
			return false
		}
		data, _ := s.ReadBlob(ctx, f.Blob) // what cannot be read sets nothing
		return setsEndings(data)
	})
}

// readLines returns the content of a text file that has a line ending, or else nil.
func readLines(dir, name string) []byte {
	name = filepath.Join(dir, name)
	if info, err := os.Lstat(name); err != nil || info.Size() > maxText {
		return nil
	}
	data, err := readRegular(name)
	if err != nil || bytes.IndexByte(data, 0) >= 0 || !bytes.Contains(data, lf) {
		return nil
	}
	return data
}

// withEndings returns data with the line endings of model. Where model mixes
// them, each of its lines keeps its own, and a new line follows the one before.
func withEndings(data, model []byte) []byte {
	data = bytes.ReplaceAll(data, crlf, lf)
	switch bytes.Count(model, crlf) {
	case 0:
		return data
	case bytes.Count(model, lf):
		return bytes.ReplaceAll(data, lf, crlf)
	}
	endings := map[string][][]byte{} // by a line's text, in order
	for line := range bytes.Lines(model) {
		if body, ending := cutEnding(line); ending != nil {
			endings[string(body)] = append(endings[string(body)], ending)
		}
	}
	out, last := make([]byte, 0, len(data)), firstEnding(model)
	for line := range bytes.Lines(data) {
		body, ended := bytes.CutSuffix(line, lf)
		if known := endings[string(body)]; len(known) > 0 {
			last, endings[string(body)] = known[0], known[1:]
		}
		if out = append(out, body...); ended {
			out = append(out, last...)
		}
	}
	return out
}

func cutEnding(line []byte) (body, ending []byte) {
	for _, ending := range [][]byte{crlf, lf} {
		if body, ok := bytes.CutSuffix(line, ending); ok {
			return body, ending
		}
	}
	return line, nil
}

func firstEnding(data []byte) []byte {
	_, ending := cutEnding(data[:bytes.IndexByte(data, '\n')+1])
	return ending
}

// endingsDiffer reports whether a file of the checkout, of this size, has other line endings than the user's now has.
func (c checkout) endingsDiffer(f File, size uint32) bool {
	if info, err := os.Lstat(filepath.Join(c.repo.Root, f.Path)); err != nil || info.Size() == int64(size) {
		return false
	}
	data, model := readLines(c.dir, f.Path), readLines(c.repo.Root, f.Path)
	return data != nil && model != nil && !bytes.Equal(data, withEndings(data, model))
}

// neighbours finds the line endings for files that the user does not have.
type neighbours struct {
	root  string
	tree  []File
	known map[[2]string][]byte // by folder and extension
}

// ending returns that of the user's nearest file with this extension, or else LF.
func (n neighbours) ending(dir, extension string) (ending []byte) {
	key := [2]string{dir, extension}
	if ending, ok := n.known[key]; ok {
		return ending
	}
	defer func() { n.known[key] = ending }()
	start, end := 0, len(n.tree)
	if dir != "." {
		start, end = below(n.tree, dir)
	}
	for _, f := range n.tree[start:end] {
		if path.Ext(f.Path) != extension {
			continue
		}
		if model := readLines(n.root, f.Path); model != nil {
			return firstEnding(model)
		}
	}
	if dir == "." {
		return lf
	}
	return n.ending(path.Dir(dir), extension)
}

// matchEndings gives files, just checked out in dir, the user's line endings.
// It returns those that are no longer their blob for it, as git does not
// normalise them: they must be checked out again.
func (r *Repo) matchEndings(ctx context.Context, dir string, files, tree []File) (redo []File, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	near := neighbours{r.Root, tree, map[[2]string][]byte{}}
	var unsure, fresh []File
	for _, f := range files {
		data := readLines(dir, f.Path)
		if data == nil {
			continue
		}
		model := readLines(r.Root, f.Path)
		isNew := model == nil
		if isNew && bytes.HasPrefix(data, []byte("#!")) {
			model = lf
		} else if isNew {
			model = near.ending(path.Dir(f.Path), path.Ext(f.Path))
		}
		wanted := withEndings(data, model)
		if bytes.Equal(wanted, data) {
			continue
		}
		if err := root.WriteFile(f.Path, wanted, 0o666); err != nil {
			return nil, err
		}
		if r.hashObject("blob", wanted) != f.Blob {
			unsure = append(unsure, f)
		}
		if isNew {
			fresh = append(fresh, f)
		}
	}
	if redo, err = r.withEOLAttribute(ctx, dir, fresh, tree); err != nil {
		return nil, err
	}
	return append(redo, r.unlikeTheirBlobs(ctx, dir, unsure, tree)...), nil
}

// withEOLAttribute returns the files whose line endings the tree's attributes name outright.
func (s *Store) withEOLAttribute(ctx context.Context, dir string, files, tree []File) (named []File, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	err = s.withIndex(withAttributes(files, tree), func(index string) error {
		c := call{workTree: dir, index: index, stdin: gitcmd.Terminated(Paths(files), 0)}
		out, err := s.git(ctx, c, "check-attr", "--cached", "-z", "--stdin", "eol")
		named = filesWhere(files, out, func(eol string) bool { return eol == "lf" || eol == "crlf" })
		return err
	})
	return named, err
}

// unlikeTheirBlobs returns the files in dir of which git would make other blobs, or cannot say.
func (r *Repo) unlikeTheirBlobs(ctx context.Context, dir string, files, tree []File) []File {
	if len(files) == 0 {
		return nil
	}
	hashed, _ := r.editIndex(ctx, withAttributes(files, tree), func(index string) error {
		c := call{workTree: dir, index: index, stdin: gitcmd.Terminated(Paths(files), 0)}
		return r.convert(ctx, c, filepath.Dir(index), "update-index", "--info-only", "-z", "--stdin")
	})
	return slices.DeleteFunc(files, func(f File) bool { return lookup(hashed, f.Path).Blob == f.Blob })
}
