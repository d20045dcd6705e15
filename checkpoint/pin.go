package checkpoint

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The bounds of what [Repo.PinHead] copies.
const (
	maxPinnedCommits = 200
	maxPinnedFiles   = 2000
	maxPinnedBytes   = 32 << 20
)

// PinHead copies into the store what an amend, a rebase or a reset could take from Head once the old commits are pruned:
// the commits that no remote's default branch has, Head itself, and the files that they change.
// Where that is too much, it copies what Head alone changes, or else the files that differ in tree, the user's snapshot.
func (r *Repo) PinHead(ctx context.Context, tree ID) error {
	commits, published, err := r.unpublished(ctx)
	if err != nil {
		return err
	}
	for _, id := range commits {
		if err := r.copyToStore(ctx, id); err != nil {
			return err
		}
	}
	_, head, err := r.read(ctx, r.Head)
	if err != nil {
		return err
	}
	parent := ID(commitField(head, "parent"))
	files, err := r.Files(ctx, r.Head)
	if err != nil {
		return err
	}
	if len(commits) == 1 {
		published = parent
	}
	for _, safe := range slices.Compact([]ID{published, parent, tree}) {
		if r.pinBeyond(ctx, files, safe) {
			break
		}
	}
	return ctx.Err()
}

// unpublished returns Head and its ancestors that no remote's default branch has, and the newest ancestor that one has, if any.
func (r *Repo) unpublished(ctx context.Context) (commits []ID, published ID, err error) {
	refs, err := r.knownRefs(ctx)
	if err != nil {
		return nil, "", err
	}
	args := []string{"rev-list", "--boundary", "--topo-order", "--ignore-missing", "-n", strconv.Itoa(maxPinnedCommits), string(r.Head)}
	for _, f := range refs {
		if within(f.name, "refs/remotes") && slices.Contains([]string{"HEAD", "main", "master"}, path.Base(f.name)) {
			args = append(args, "^"+string(f.id))
		}
	}
	out, err := r.git(ctx, call{offline: true}, append(args, "--")...)
	commits = []ID{r.Head}
	for _, id := range parseIDs(out) {
		if boundary, ok := strings.CutPrefix(string(id), "-"); ok && published == "" {
			published = ID(boundary)
		} else if !ok && id != r.Head {
			commits = append(commits, id)
		}
	}
	return commits, published, err
}

// pinBeyond stores the tree of files but for what it shares with the commit or tree safe, and reports whether it could within the bounds.
func (s *Store) pinBeyond(ctx context.Context, files []File, safe ID) bool {
	if safe == "" && len(files) > maxPinnedFiles {
		return false
	}
	var blobs []ID
	if s.storeNode(ctx, s.buildNode(files, 0), safe, &blobs) != nil || len(blobs) > maxPinnedFiles {
		return false // a shallow clone lacks safe
	}
	blobs = slices.DeleteFunc(blobs, s.keep)
	sizes, err := s.Sizes(ctx, blobs)
	var total int64
	for _, size := range sizes {
		total += size
	}
	return err == nil && total <= maxPinnedBytes && s.copyBlobs(ctx, blobs) == nil
}
