package deps

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/executor/credentials"
	"gateloop/internal/fspath"
)

//go:embed settings.cjs
var nodeSettingsHook []byte

// lendGitSettings gives an agent a copy of the user's global git config in dir. Once a file is hidden, a running process cannot read
// a ~/.gitconfig that is saved anew, and git stops at that. A check is brief, and its tests may bring a home with a config of their own.
func (e *Env) lendGitSettings(ctx context.Context, dir string) error {
	if !e.req.Agent || !slices.ContainsFunc(e.Withheld, func(c credentials.Credential) bool { return c.Path != "" }) {
		return nil
	}
	logins, err := e.req.Repo.ConfigLogins(ctx, true)
	if err != nil || len(logins.Global) > 0 { // then it has a copy already, or may read the logins
		return err
	}
	entry, err := credentials.Copy(dir, "GIT_CONFIG_GLOBAL", logins.Clean)
	e.Vars = append(e.Vars, entry)
	return err
}

// lendNodeSettings has Yarn and pnpm read the copies of the withheld settings. dir is the folder of those copies.
func (e *Env) lendNodeSettings(dir string) error {
	copies := map[string]string{}
	for _, c := range e.Withheld {
		isNodes := strings.HasPrefix(filepath.Base(c.Path), ".yarnrc") || filepath.Base(c.Path) == ".npmrc" || filepath.Base(filepath.Dir(c.Path)) == "pnpm"
		if isNodes && c.Copy != "" {
			// Yarn also comes upon the file on its way up from the tree, whose path has no links.
			copies[c.Path], copies[filepath.Join(fspath.Resolve(filepath.Dir(c.Path)), filepath.Base(c.Path))] = c.Copy, c.Copy
		}
	}
	if len(copies) == 0 || len(e.layout.dirs("package.json")) == 0 {
		return nil
	}
	hook := filepath.Join(dir, "settings.cjs")
	e.set("NODE_OPTIONS", strings.TrimSpace(GetVar(e.Vars, "NODE_OPTIONS")+" --require "+strconv.Quote(hook)))
	list, _ := json.Marshal(copies) // text always encodes
	return errors.Join(os.WriteFile(hook, nodeSettingsHook, 0o600), os.WriteFile(filepath.Join(dir, "copies.json"), list, 0o600))
}

// lendMavenSettings gives Maven a home in dir that differs from the user's only in the withheld settings.
// No variable names that file in every version of Maven.
func (e *Env) lendMavenSettings(dir string) (err error) {
	own := filepath.Join(dir, "home")
	for i, c := range e.Withheld {
		if !e.isMavenSettings(c) {
			continue
		}
		e.Withheld[i].Instead = "MAVEN_OPTS=" + strings.TrimSpace(GetVar(e.Vars, "MAVEN_OPTS")+" -Duser.home="+own)
		err = errors.Join(err, os.MkdirAll(own+"/.m2", 0o700), os.Symlink(c.Copy, filepath.Join(own, ".m2", filepath.Base(c.Path))))
	}
	if !exists(own) {
		return err
	}
	for _, folder := range []string{"", ".m2"} {
		entries, _ := os.ReadDir(home(folder))
		for _, entry := range entries {
			if link := filepath.Join(own, folder, entry.Name()); !exists(link) {
				err = errors.Join(err, os.Symlink(filepath.Join(home(folder), entry.Name()), link))
			}
		}
	}
	return err
}

func (e *Env) isMavenSettings(c credentials.Credential) bool {
	return c.Copy != "" && filepath.Dir(c.Path) == home(".m2") && len(e.layout.dirs("pom.xml")) > 0
}

// refusedDownload matches Maven's complaint about a repository that wants a login.
var refusedDownload = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)could not transfer .*(\b40[13]\b|unauthorized|not authorized|auth\w+ failed)`)
})
