package hygiene

import (
	"context"
	"path"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

type links struct {
	ctx  context.Context
	repo *checkpoint.Repo
}

// target returns where a link points. One that cannot be read counts as pointing at the file system's root.
func (l links) target(blob checkpoint.ID) string {
	data, err := l.repo.ReadBlob(l.ctx, blob)
	if err != nil {
		return "/"
	}
	return string(data)
}

// leaves reports whether name, followed through the tree's links as the system would, ends outside the tree or in its git directory.
func (l links) leaves(tree *delta.Side, name string) bool {
	at, rest := ".", strings.Split(name, "/")
	for followed := 0; len(rest) > 0 && followed <= maxLinks; {
		part := rest[0]
		if rest = rest[1:]; part == ".." && at == "." || strings.EqualFold(part, ".git") {
			return true
		}
		at = path.Join(at, part)
		if f, ok := tree.File(at); ok && f.Mode == checkpoint.ModeSymlink {
			target := l.target(f.Blob)
			if path.IsAbs(target) {
				return true
			}
			at, rest, followed = path.Dir(at), append(strings.Split(target, "/"), rest...), followed+1
		}
	}
	return false
}
