package deps

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/executor"
	"gateloop/executor/credentials"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// withhold keeps the user's credentials from programs in the tree.
func (e *Env) withhold(ctx context.Context) (err error) {
	copies := ""
	if proc.Unconfined(!e.req.Unconfined) == "" {
		if copies, err = e.NewScratch(); err != nil {
			return err
		}
	}
	if e.Withheld, err = Withheld(ctx, e.Repo, e.Files, e.req.Options, copies); err != nil {
		return err
	}
	if e.InPlace() { // git does not work without the repository's own config
		e.Withheld = e.Withheld.Where(func(c credentials.Credential) bool { return c.Use != repositoryConfig })
	}
	if copies != "" {
		err = e.lendGitSettings(ctx, copies)
		for _, tools := range registry.Toolchains {
			if lend := tools.Logins.LendSettings; lend != nil {
				err = errors.Join(err, lend(&e.Tree, copies))
			}
		}
	}
	e.Vars, e.Policy = e.Withheld.Withhold(e.Vars, e.Policy.Showing(e.req.AllowRead...).Showing(e.Root))
	return err
}

// lendGitSettings gives an agent a copy of the user's global git config in dir. Once a file is hidden, a running process cannot read
// a ~/.gitconfig that is saved anew, and git stops at that. A check is brief, and its tests may bring a home with a config of their own.
func (e *Env) lendGitSettings(ctx context.Context, dir string) error {
	if !e.Agent || !slices.ContainsFunc(e.Withheld, func(c credentials.Credential) bool { return c.Path != "" }) {
		return nil
	}
	logins, err := e.Repo.ConfigLogins(ctx, e.req.Env, true)
	if err != nil || len(logins.Global) > 0 { // then it has a copy already, or may read the logins
		return err
	}
	entry, err := credentials.Copy(dir, "GIT_CONFIG_GLOBAL", logins.Clean)
	e.Vars = append(e.Vars, entry)
	return err
}

// repositoryConfig is the use of a login in the config of the user's repository.
const repositoryConfig credentials.Use = "repository"

// Withheld returns the credentials that checks do not get in a tree with these files. copies is as in [credentials.Options].
func Withheld(ctx context.Context, repo *checkpoint.Repo, files []checkpoint.File, options Options, copies string) (credentials.Set, error) {
	o := credentials.Options{
		Env: options.Env, PassEnv: options.PassEnv, AllowRead: options.AllowRead, Repo: repo.Root, Known: executor.Logins(options.Env...), Copies: copies,
		Has: func(pattern string) bool {
			return slices.ContainsFunc(files, func(f checkpoint.File) bool {
				matches, _ := path.Match(pattern, path.Base(f.Path))
				return matches && !isForeign(f.Path)
			})
		},
	}
	logins, err := repo.ConfigLogins(ctx, options.Env, false)
	o.GitSettings = logins.Settings
	instead := ""
	if err == nil && copies != "" && len(logins.Global) > 0 {
		instead, err = credentials.Copy(copies, "GIT_CONFIG_GLOBAL", logins.Clean)
	}
	if err != nil {
		return nil, err
	}
	for _, file := range logins.Global {
		o.Known = append(o.Known, credentials.Credential{Path: file, Use: credentials.Git, Instead: instead})
	}
	for _, file := range logins.Local {
		o.Known = append(o.Known, credentials.Credential{Path: file, Use: repositoryConfig})
	}
	return credentials.Find(o)
}

// gitDependency matches a dependency that is cloned, as manifests and lock files spell it.
const gitDependency = `git\+(ssh|https?)://|ssh://|git@[\w.-]+:|\bgit\s*[=:]\s*["']|"github:|\bgit (clone|submodule)`

// installNeeds returns the withheld credentials that a private registry may ask for.
// It goes by the base, so that a change cannot ask for more.
func (e *Env) installNeeds() credentials.Set {
	if len(e.Withheld) == 0 {
		return nil
	}
	var project strings.Builder
	for _, f := range e.Files {
		isSettings := slices.Contains(loginSettings, path.Base(f.Path))
		if (isSettings || paths.IsManifest(f.Path) || paths.IsLockfile(f.Path)) && !isForeign(f.Path) {
			// The variables in a manifest with scripts are for those.
			namesLogins := !paths.IsLockfile(f.Path) && !registry.RunnerSettings(path.Base(f.Path)).HasScripts
			data, _ := fs.ReadFile(e.Base, f.Path)
			for line := range strings.Lines(string(data)) {
				if isOwnAddress := text.ContainsOneOf(line, `"url"`, `"repository"`); !isOwnAddress && (namesLogins || text.ContainsOneOf(line, "git", "ssh")) {
					project.WriteString(line + "\n")
				}
			}
		}
	}
	uses := []credentials.Use{credentials.Registry, credentials.Proxy, credentials.Keyring}
	needsGit := func(t *toolchain.Tools) bool { return t.Logins.NeedsGit != nil && t.Logins.NeedsGit(&e.Tree) }
	if slices.ContainsFunc(registry.Toolchains, needsGit) || regexp.MustCompile(gitDependency).MatchString(project.String()+e.Setup) {
		uses = append(uses, credentials.Git)
	}
	for _, name := range IgnorableSettings {
		project.WriteString(credentials.ReadSettings(e.Root+"/"+name) + "\n")
	}
	named := e.Withheld.NamedIn(strings.Join([]string{project.String(), e.Setup, credentials.RegistrySettings(e.Environ...)}, "\n"))
	return e.Withheld.Where(func(c credentials.Credential) bool { return slices.Contains(uses, c.Use) || slices.Contains(named, c) })
}

// Missed returns the withheld credentials that the output of a failure names.
func (e *Env) Missed(output string) credentials.Set {
	missed := slices.Concat(e.Withheld.NamedIn(output), e.Withheld.DeniedIn(output, e.Policy))
	for _, tools := range registry.Toolchains {
		if tools.Logins.Missed != nil {
			missed = append(missed, tools.Logins.Missed(&e.Tree, output)...)
		}
	}
	return missed
}
