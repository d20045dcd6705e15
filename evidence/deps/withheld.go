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
	"gateloop/evidence/paths"
	"gateloop/executor"
	"gateloop/executor/credentials"
	"gateloop/executor/proc"
)

// withhold keeps the user's credentials from programs in the tree.
func (e *Env) withhold(ctx context.Context) (err error) {
	copies := ""
	if proc.Unconfined(!e.req.Unconfined) == "" {
		if copies, err = e.Scratch(); err != nil {
			return err
		}
	}
	if e.Withheld, err = Withheld(ctx, e.req.Repo, e.layout.files, e.req.Options, copies); err != nil {
		return err
	}
	if e.inPlace() { // git does not work without the repository's own config
		e.Withheld = e.Withheld.Where(func(c credentials.Credential) bool { return c.Use != repositoryConfig })
	}
	if copies != "" {
		err = errors.Join(e.lendNodeSettings(copies), e.lendMavenSettings(copies), e.lendGitSettings(ctx, copies))
	}
	e.Vars, e.Policy = e.Withheld.Withhold(e.Vars, e.Policy.Showing(e.req.AllowRead...).Showing(e.found.root))
	return err
}

// repositoryConfig is the use of a login in the config of the user's repository.
const repositoryConfig credentials.Use = "repository"

// Withheld returns the credentials that checks do not get in a tree with these files. copies is as in [credentials.Options].
func Withheld(ctx context.Context, repo *checkpoint.Repo, files []checkpoint.File, options Options, copies string) (credentials.Set, error) {
	o := credentials.Options{
		PassEnv: options.PassEnv, AllowRead: options.AllowRead, Repo: repo.Root, Known: executor.Logins(), Copies: copies,
		Has: func(pattern string) bool {
			return slices.ContainsFunc(files, func(f checkpoint.File) bool {
				matches, _ := path.Match(pattern, path.Base(f.Path))
				return matches && !paths.IsVendored(f.Path) && !paths.IsTestData(f.Path)
			})
		},
	}
	logins, err := repo.ConfigLogins(ctx, false)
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
func (e *Env) installNeeds(ctx context.Context) credentials.Set {
	if len(e.Withheld) == 0 {
		return nil
	}
	base := e.req.Repo.FS(ctx, e.req.Base)
	var project strings.Builder
	for _, f := range e.layout.files {
		isSettings := slices.Contains([]string{".npmrc", ".yarnrc.yml", "bunfig.toml", "pip.conf", "uv.toml", "settings.xml"}, path.Base(f.Path))
		if (isSettings || paths.IsManifest(f.Path) || paths.IsLockfile(f.Path)) && !paths.IsVendored(f.Path) && !paths.IsTestData(f.Path) {
			data, _ := fs.ReadFile(base, f.Path)
			for line := range strings.Lines(string(data)) {
				isOwnAddress := strings.Contains(line, `"url"`) || strings.Contains(line, `"repository"`)
				if !isOwnAddress && (strings.Contains(line, "git") || strings.Contains(line, "ssh") || namesSettings(f.Path)) {
					project.WriteString(line + "\n")
				}
			}
		}
	}
	uses := []credentials.Use{credentials.Registry, credentials.Proxy, credentials.Keyring}
	privateModules := len(e.layout.dirs("go.mod")) > 0 && goEnv("GOPRIVATE")+goEnv("GONOPROXY") != ""
	if privateModules || regexp.MustCompile(gitDependency).MatchString(project.String()+e.req.Setup) {
		uses = append(uses, credentials.Git)
	}
	untracked := credentials.ReadSettings(e.found.root + "/.npmrc")
	named := e.Withheld.NamedIn(strings.Join([]string{project.String(), untracked, e.req.Setup, credentials.RegistrySettings()}, "\n"))
	return e.Withheld.Where(func(c credentials.Credential) bool { return slices.Contains(uses, c.Use) || slices.Contains(named, c) })
}

// namesSettings reports whether the variables in a file are for a registry. Those in package.json are for its scripts.
func namesSettings(file string) bool {
	return !paths.IsLockfile(file) && path.Base(file) != "package.json"
}

// Missed returns the withheld credentials that the output of a failure names.
func (e *Env) Missed(output string) credentials.Set {
	refused := e.Withheld.Where(func(c credentials.Credential) bool {
		return e.isMavenSettings(c) && refusedDownload().MatchString(output)
	})
	return slices.Concat(e.Withheld.NamedIn(output), e.Withheld.DeniedIn(output, e.Policy), refused)
}
