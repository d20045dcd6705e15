package checkpoint

import (
	"cmp"
	"context"
	"os"
	"slices"

	"gateloop/executor"
	"gateloop/executor/credentials"
	"gateloop/internal/environ"
)

// PassToFilters lets the user's filters have the credentials that "pass_env" and "allow_read" name.
// env lies over their environment, and over that of git when it fetches what a partial clone lacks.
func (s *Store) PassToFilters(env environ.Changes, passEnv, allowRead []string) {
	s.filtersGet.Store(&credentials.Options{Env: env, PassEnv: passEnv, AllowRead: allowRead})
}

// passed returns what PassToFilters was last given.
func (s *Store) passed() credentials.Options {
	return *cmp.Or(s.filtersGet.Load(), &credentials.Options{})
}

// withheldFromFilters returns the credentials that filters do not get in workTree, where they may be an agent's code.
// release deletes the copies of settings that they get instead.
func (r *Repo) withheldFromFilters(ctx context.Context, workTree string) (withheld credentials.Set, release func(), err error) {
	if !r.config.filters || workTree == r.Root {
		return nil, func() {}, nil
	}
	o := r.passed()
	logins, err := r.ConfigLogins(ctx, o.Env, false)
	if err != nil {
		return nil, nil, err
	}
	o.Repo, o.Known, o.GitSettings, o.Has = r.Root, executor.Logins(o.Env...), logins.Settings, func(string) bool { return false }
	for _, file := range slices.Concat(logins.Global, logins.Local) {
		o.Known = append(o.Known, credentials.Credential{Path: file, Use: credentials.Git})
	}
	if o.Copies, err = os.MkdirTemp("", "gateloop-filters-"); err != nil {
		return nil, nil, err
	}
	release = func() { _ = os.RemoveAll(o.Copies) }
	if withheld, err = credentials.Find(o); err != nil {
		release()
		return nil, nil, err
	}
	fetches := []credentials.Use{credentials.Git, credentials.Proxy, credentials.Keyring} // what a partial clone lacks
	return withheld.Where(func(c credentials.Credential) bool { return !r.config.partial() || !slices.Contains(fetches, c.Use) }), release, nil
}
