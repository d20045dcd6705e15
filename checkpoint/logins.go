package checkpoint

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
	"gateloop/internal/text"
)

// holdsLogin reports whether a setting has a token or a password in it.
func (s setting) holdsLogin() bool {
	base, _ := subsection(s.key, "url")
	for _, address := range []string{base, s.value} {
		if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme, "http") && u.User != nil {
			const shortestToken = 20 // a user's name alone is no login
			if _, has := u.User.Password(); has || len(u.User.Username()) >= shortestToken {
				return true
			}
		}
	}
	inlineHelper := strings.HasSuffix(s.key, ".helper") && strings.Contains(s.value, "password=")
	return inlineHelper || text.HasAnySuffix(s.key, ".extraheader", "token", "password", ".smtppass")
}

// ConfigLogins lists the files of the user's git config that hold a login.
type ConfigLogins struct {
	Local, Global []string
	// Clean is the whole global config without its logins.
	Clean string
	// Settings is the whole config of all scopes, which may name files that hold a login.
	Settings string
}

// ConfigLogins asks git only if there are any, or if Clean is wanted all the same. env may name another global config.
func (r *Repo) ConfigLogins(ctx context.Context, env environ.Changes, wantClean bool) (logins ConfigLogins, err error) {
	logins.Settings = string(formatConfig(r.config.all))
	if !wantClean && !slices.ContainsFunc(r.config.all, setting.holdsLogin) {
		return logins, nil
	}
	argv := []string{"git", "config", "--list", "-z", "--show-scope", "--show-origin"}
	out, err := proc.Output(ctx, proc.Spec{Argv: argv, Dir: r.Root, Env: slices.Concat(env, proc.GitLocalVariables, gitcmd.SteadyEnv)})
	if err != nil {
		return logins, err
	}
	var clean []setting
	for fields := range slices.Chunk(gitcmd.Records(out), 3) {
		if len(fields) < 3 {
			break
		}
		scope, file := fields[0], expandPath(strings.TrimPrefix(fields[1], "file:"), r.Root)
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		switch s := (setting{key, value}); {
		case scope == "global" && s.holdsLogin():
			logins.Global = append(logins.Global, file)
		case scope == "global" && !text.HasAnyPrefix(key, "include.", "includeif."): // what those name is listed too
			clean = append(clean, s)
		case scope == "local" && s.holdsLogin():
			logins.Local = append(logins.Local, file)
		}
	}
	logins.Clean = string(formatConfig(clean))
	return logins, nil
}

// FilesNaming returns the text files of tree that have one of these words.
func (s *Store) FilesNaming(ctx context.Context, tree ID, words []string) (files []string) {
	args := []string{"grep", "-z", "-l", "-I", "-w", "-F"}
	for _, word := range words {
		args = append(args, "-e", word)
	}
	out, _ := s.git(ctx, call{offline: true}, append(args, string(tree))...) // finding nothing is an error to git
	for _, name := range gitcmd.Records(out) {
		files = append(files, strings.TrimPrefix(name, string(tree)+":"))
	}
	return files
}
