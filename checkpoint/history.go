package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
)

// Base is what a change is judged against.
type Base struct {
	// Ref is the branch or revision that was asked for, or chosen.
	Ref    string `json:"ref"`
	Commit ID     `json:"commit"`
	Tree   ID     `json:"tree"`
}

// Commit is one entry of the history.
type Commit struct {
	ID      ID        `json:"id"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`
	// Paths are the files that it changed. A merge has none.
	Paths []string `json:"paths"`
}

// MergeBase finds where Head left ref. An empty ref means the default branch,
// and a branch that exists only on a remote, as in CI, is found there.
func (r *Repo) MergeBase(ctx context.Context, ref string) (Base, error) {
	if r.Head == "" {
		return Base{}, fmt.Errorf("%s: %w", r.Root, ErrNoRepository)
	}
	name, tips, err := r.resolveBase(ctx, ref)
	if err != nil {
		return Base{}, err
	}
	base := Base{Ref: name, Commit: r.Head}
	if !slices.Contains(tips, string(r.Head)) {
		out, err := r.git(ctx, call{offline: true}, append([]string{"merge-base", string(r.Head)}, tips...)...)
		if exit := new(proc.ExitError); errors.As(err, &exit) && exit.Code == 1 {
			return Base{}, fmt.Errorf("HEAD and %s have no commit in common: %s", name, r.baseRemedy())
		} else if err != nil {
			return Base{}, err
		}
		base.Commit = ID(bytes.TrimSpace(out))
	}
	base.Tree, err = r.TreeOf(ctx, base.Commit)
	return base, err
}

func (r *Repo) shallow() bool {
	_, err := os.Stat(filepath.Join(r.commonDir, "shallow"))
	return err == nil
}

func (r *Repo) baseRemedy() string {
	if r.shallow() {
		return "this clone is shallow, so fetch the base branch and its history " +
			"(`git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions), or name a commit it has with --base"
	}
	return "name a branch or commit with --base"
}

// resolveBase returns the base's name and the commits that stand for it. The
// default branch may have two, local and remote, since either can lag behind:
// the merge base is then the later of theirs.
func (r *Repo) resolveBase(ctx context.Context, wanted string) (name string, tips []string, err error) {
	if wanted == "HEAD" {
		return wanted, []string{string(r.Head)}, nil
	}
	if wanted != "" {
		out, err := gitcmd.Run(ctx, r.Root, "rev-parse", "-q", "--verify", "--end-of-options", wanted+"^{commit}")
		if id := ID(bytes.TrimSpace(out)); err == nil && id.Valid() {
			return wanted, []string{string(id)}, nil
		}
	}
	refs, err := r.readRefs(ctx)
	if err != nil {
		return "", nil, err
	}
	find := func(full string) ref {
		if i := slices.IndexFunc(refs, func(f ref) bool { return f.name == full }); i >= 0 {
			return refs[i]
		}
		return ref{}
	}
	remote := "origin"
	for _, s := range r.config.all {
		if name, field := subsection(s.key, "remote"); field == "url" && r.config.get("remote."+remote+".url") == "" {
			remote = name
		}
	}
	prefix := "refs/remotes/" + remote + "/"
	candidates := []string{wanted}
	if wanted == "" {
		candidates = []string{strings.TrimPrefix(find(prefix+"HEAD").target, prefix), "main", "master", r.config.get("init.defaultbranch"), "trunk", "develop"}
	}
	for _, branch := range candidates {
		if id := find(prefix + branch).id; id != "" {
			name, tips = remote+"/"+branch, append(tips, string(id))
		}
		// On the default branch itself, the commits that have not been pushed are part of the change.
		if local := find("refs/heads/" + branch); local.id != "" && (!local.current || len(tips) == 0) {
			name, tips = branch, append(tips, string(local.id))
		}
		if len(tips) > 0 {
			return name, tips, nil
		}
	}
	// With no remote, a repository's only branch is its default, whatever it is called.
	branches := slices.DeleteFunc(slices.Clone(refs), func(f ref) bool { return !strings.HasPrefix(f.name, "refs/heads/") })
	if wanted == "" && len(branches) == 1 && r.config.get("remote."+remote+".url") == "" {
		return strings.TrimPrefix(branches[0].name, "refs/heads/"), []string{string(branches[0].id)}, nil
	}
	return "", nil, fmt.Errorf("cannot find %s: %s", cmp.Or(wanted, "the default branch"), r.baseRemedy())
}

// Ancestors returns up to limit commits, newest first, from commit back, less
// the merges. An empty commit, as a plain folder's Head is, has none.
func (s *Store) Ancestors(ctx context.Context, commit ID, limit int) ([]ID, error) {
	if commit == "" {
		return nil, nil
	}
	out, err := s.git(ctx, call{offline: true}, "rev-list", "--no-merges", "-n", strconv.Itoa(limit), "--end-of-options", string(commit), "--")
	return parseIDs(out), err
}

// Descends reports whether commit is in the history of Head.
func (r *Repo) Descends(ctx context.Context, commit ID) bool {
	return commit == r.Head || commit == "" || r.isAncestor(ctx, commit, r.Head)
}

func (s *Store) isAncestor(ctx context.Context, ancestor, commit ID) bool {
	_, err := s.git(ctx, call{offline: true}, "merge-base", "--is-ancestor", "--end-of-options", string(ancestor), string(commit))
	return err == nil
}

func parseIDs(out []byte) (ids []ID) {
	for id := range strings.FieldsSeq(string(out)) {
		ids = append(ids, ID(id))
	}
	return ids
}

// Commits describes commits, in the order given. It never fetches: in a clone
// without old trees the list ends where they do.
func (s *Store) Commits(ctx context.Context, ids []ID) ([]Commit, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := s.git(ctx, call{offline: true, stdin: gitcmd.Terminated(ids, '\n')},
		"log", "--no-walk=unsorted", "--stdin", "-z", "--name-only", "--no-renames", "--format=%x00%H %ct %s")
	if err != nil && (!s.config.partial() || ctx.Err() != nil) {
		return nil, err
	}
	var commits []Commit
	fields := gitcmd.Records(out) // each commit is "", its heading, and its paths, the first after a newline
	for i := 0; i+1 < len(fields); {
		id, rest, _ := strings.Cut(fields[i+1], " ")
		seconds, subject, _ := strings.Cut(rest, " ")
		unix, _ := strconv.ParseInt(seconds, 10, 64)
		c := Commit{ID: ID(id), Time: time.Unix(unix, 0).UTC(), Subject: subject}
		for i += 2; i < len(fields) && fields[i] != ""; i++ {
			c.Paths = append(c.Paths, fields[i])
		}
		if len(c.Paths) > 0 {
			c.Paths[0] = strings.TrimPrefix(c.Paths[0], "\n")
		}
		commits = append(commits, c)
	}
	return commits, nil
}

// commitField returns the first header of a commit object with that key.
func commitField(commit []byte, key string) string {
	headers, _, _ := bytes.Cut(commit, []byte("\n\n"))
	for line := range strings.SplitSeq(string(headers), "\n") {
		if value, ok := strings.CutPrefix(line, key+" "); ok {
			return value
		}
	}
	return ""
}

// writeCommit stores a commit. Its author and committer are "NAME <MAIL> SECONDS ZONE".
func (s *Store) writeCommit(tree, parent ID, author, committer, message string) (ID, error) {
	data := fmt.Appendf(nil, "tree %s\n", tree)
	if parent != "" {
		data = fmt.Appendf(data, "parent %s\n", parent)
	}
	data = fmt.Appendf(data, "author %s\ncommitter %s\n\n%s\n", author, committer, strings.TrimSpace(message))
	return s.writeObject("commit", data)
}

// commitOf returns a commit that holds tree: parent itself, or a child of it
// that depends only on the two, so that builds which stamp it stay cached.
func (s *Store) commitOf(ctx context.Context, tree, parent ID) (ID, error) {
	when := " 0 +0000"
	if parent != "" {
		_, data, err := s.read(ctx, parent)
		if err != nil || ID(commitField(data, "tree")) == tree {
			return parent, err
		}
		_, when, _ = strings.Cut(commitField(data, "committer"), ">")
	}
	return s.writeCommit(tree, parent, gitcmd.OwnIdentity+when, gitcmd.OwnIdentity+when, "Uncommitted changes")
}
