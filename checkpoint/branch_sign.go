package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
)

// sign makes the new commits again on parent, signed, if the user's git signs commits. It writes to the store alone.
func (b *branchBuilder) sign(ctx context.Context, parent ID) error {
	if len(b.made) == 0 {
		return nil
	}
	r := b.repo
	// commit-tree reads every setting for signing but this one.
	wanted, err := gitcmd.AsUser(ctx, proc.Spec{Dir: r.Root}, "config", "--type=bool", "--default=false", "commit.gpgSign")
	if err != nil || strings.TrimSpace(string(wanted)) != "true" {
		return err
	}
	if b.req.Signing != nil {
		b.req.Signing()
	}
	objects := []string{
		"GIT_OBJECT_DIRECTORY=" + filepath.Join(r.storeDir, "objects"),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + gitcmd.Quote(filepath.Join(r.commonDir, "objects")),
	}
	for _, c := range b.made {
		spec := proc.Spec{Dir: r.Root, Stdin: strings.NewReader(strings.TrimSpace(c.message) + "\n")}
		spec.Env = slices.Concat(objects, identityEnv("AUTHOR", c.author), identityEnv("COMMITTER", b.committer))
		out, err := gitcmd.AsUser(ctx, spec, "-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", "-p", string(parent), string(c.tree))
		if exit, ok := errors.AsType[*proc.ExitError](err); ok {
			return fmt.Errorf("commit.gpgSign is on, and git says: %s", exit.Stderr)
		} else if err != nil {
			return err
		}
		parent = ID(strings.TrimSpace(string(out)))
	}
	b.tip, b.out.Signed = parent, true
	return nil
}

var identityFields = regexp.MustCompile(`^([^<>]*[^<>\s.,:;"'\\][^<>]*) <([^<>]*)> (\d+ [+-]\d{4})$`)

// identityEnv returns the variables that give git an identity as a commit holds it, or nil if git would not take it. role is AUTHOR or COMMITTER.
func identityEnv(role, identity string) []string {
	m := identityFields.FindStringSubmatch(identity)
	if m == nil {
		return nil
	}
	return []string{"GIT_" + role + "_NAME=" + m[1], "GIT_" + role + "_EMAIL=" + m[2], "GIT_" + role + "_DATE=@" + m[3]}
}
