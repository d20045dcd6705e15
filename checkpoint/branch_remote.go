package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
)

// Remote is one of the user's remotes. Git reaches it as it would for them: with their logins, hooks and terminal.
type Remote struct {
	repo *Repo
	Name string
}

// Remotes returns the user's remotes.
func (r *Repo) Remotes(ctx context.Context) (all []Remote) {
	for name := range strings.FieldsSeq(r.ask(ctx, "remote")) {
		all = append(all, Remote{r, name})
	}
	return all
}

// Setting returns a value of the user's git config, or "".
func (r *Repo) Setting(ctx context.Context, key string) string {
	return r.ask(ctx, "config", "--get", key)
}

// ask returns what the user's git prints, which is nothing where it has no answer.
func (r *Repo) ask(ctx context.Context, args ...string) string {
	out, _ := gitcmd.AsUser(ctx, proc.Spec{Dir: r.Root}, args...)
	return strings.TrimSpace(string(out))
}

// URLs returns the remote's address as git uses it, and then as the config spells it, before any insteadOf.
func (m Remote) URLs(ctx context.Context) []string {
	return []string{m.repo.ask(ctx, "remote", "get-url", "--", m.Name), m.repo.Setting(ctx, "remote."+m.Name+".url")}
}

// Heads are the branches of a remote.
type Heads struct {
	Tips map[string]ID
	// Default is the branch that its HEAD names, if that is known.
	Default string
}

// KnownHeads returns the remote's branches as of the last fetch.
func (m Remote) KnownHeads(ctx context.Context) (Heads, error) {
	heads, prefix := Heads{Tips: map[string]ID{}}, "refs/remotes/"+m.Name+"/"
	refs, err := m.repo.readRefs(ctx)
	for _, f := range refs {
		if name, ok := strings.CutPrefix(f.name, prefix); ok && name == "HEAD" {
			heads.Default = strings.TrimPrefix(f.target, prefix)
		} else if ok {
			heads.Tips[name] = f.id
		}
	}
	return heads, err
}

// Heads asks the remote for its branches.
func (m Remote) Heads(ctx context.Context) (Heads, error) {
	heads := Heads{Tips: map[string]ID{}}
	out, err := m.run(ctx, "reach", "ls-remote", "--symref", "--", m.Name, "HEAD", "refs/heads/*")
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if target, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && ref == "HEAD" {
			heads.Default = target
		} else if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && ID(value).Valid() {
			heads.Tips[name] = ID(value)
		}
	}
	return heads, err
}

// Fetch fetches a branch, unless the user has tip, the commit that it is at.
func (m Remote) Fetch(ctx context.Context, branch string, tip ID) error {
	if tip == "" || m.repo.userHas(ctx, tip) {
		return nil
	}
	_, err := m.run(ctx, "fetch from", "fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", m.Name, "refs/heads/"+branch)
	return err
}

// Push pushes a branch and nothing else, and never forces. A branch that tracks none then tracks the pushed one.
func (m Remote) Push(ctx context.Context, branch string) error {
	args, ref := []string{"push", "--no-follow-tags"}, "refs/heads/"+branch
	if m.repo.Setting(ctx, "branch."+branch+".remote") == "" {
		args = append(args, "--set-upstream")
	}
	_, err := m.run(ctx, "push to", append(args, "--", m.Name, ref+":"+ref)...)
	return err
}

func (m Remote) run(ctx context.Context, action string, args ...string) (string, error) {
	out, err := gitcmd.AsUser(ctx, proc.Spec{Dir: m.repo.Root}, args...)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok { // a hook may have said why on either stream
		const most = 4 << 10
		err = errors.New(strings.TrimSpace(strings.ToValidUTF8(string(out[max(0, len(out)-most):]), "") + "\n" + exit.Stderr))
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", action, m.Name, err)
	}
	return string(out), nil
}

// Subject is a commit with the first line of its message.
type Subject struct {
	Commit ID
	Text   string
}

// CommitsBeyond lists, newest first, the commits up to tip that lead to none of known. Those of known that the user lacks are passed over.
func (r *Repo) CommitsBeyond(ctx context.Context, tip ID, known ...ID) (commits []Subject, err error) {
	revisions := []ID{tip}
	for _, id := range known {
		if id != "" {
			revisions = append(revisions, "^"+id)
		}
	}
	out, err := gitcmd.RunWith(ctx, r.Root, nil, gitcmd.Terminated(revisions, '\n'), "rev-list", "--ignore-missing", "--pretty=oneline", "--stdin")
	for line := range strings.Lines(string(out)) {
		id, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, Subject{ID(id), subject})
	}
	return commits, err
}
