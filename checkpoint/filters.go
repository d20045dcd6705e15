package checkpoint

import (
	"context"
	"os"
	"slices"

	"gateloop/executor"
	"gateloop/executor/credentials"
)

// PassToFilters lets the user's filters have the credentials that "pass_env" and "allow_read" name.
func (r *Repo) PassToFilters(passEnv, allowRead []string) {
	r.filtersGet.Store(&credentials.Options{PassEnv: passEnv, AllowRead: allowRead})
}

// withheldFromFilters returns the credentials that filters do not get in workTree, where they may be an agent's code.
// release deletes the copies of settings that they get instead.
func (r *Repo) withheldFromFilters(ctx context.Context, workTree string) (withheld credentials.Set, release func(), err error) {
	if !r.config.filters || workTree == r.Root {
		return nil, func() {}, nil
	}
	logins, err := r.ConfigLogins(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	var o credentials.Options
	if given := r.filtersGet.Load(); given != nil {
		o = *given
	}
	o.Repo, o.Known, o.GitSettings, o.Has = r.Root, executor.Logins(), logins.Settings, func(string) bool { return false }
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
