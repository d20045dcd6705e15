package credentials

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/internal/secret"
)

// shellFiles set the variables of a new shell, or of a program that looks for a .env in the folders above its own.
const shellFiles = `~/.profile ~/.bash_profile ~/.bash_login ~/.bashrc ~/.zshenv ~/.zprofile ~/.zshrc $ZDOTDIR/.z* ~/.oh-my-zsh/custom/*.zsh
	CONFIG/fish/config.fish CONFIG/fish/conf.d/* CONFIG/fish/fish_variables CONFIG/environment.d/* ~/.env ~/.envrc`

// maxOwnScript is the size above which a script is taken for a tool's.
const maxOwnScript = 16 << 10

// homePath matches a path in a script that starts with the home folder or another variable.
var homePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:~|\$\w+|\$\{\w+\})"?/[\w.*/-]+`) })

// findShellFiles returns the start-up files, and the files that those name, which set a credential or hold a withheld variable's value.
func (o Options) findShellFiles(variables Set) (found Set, err error) {
	var values []string
	for _, c := range variables {
		if c.Path == "" && !slices.Contains(companions, c.Variable) {
			values = append(values, c.Variable+"="+o.Env.Get(c.Variable))
		}
	}
	queue := o.expand(shellFiles)
	startUp := len(queue)
	for i := 0; i < min(len(queue), maxFollowed); i++ {
		content := ReadSettings(queue[i])
		holds := holdsValue(content, values)
		c := Credential{Path: queue[i]}
		for _, entry := range secret.Settings(content) {
			name, value, _ := strings.Cut(entry, "=")
			holds = holds || name == strings.ToUpper(name) && !o.letsThrough(name, value)
			if filepath.Base(c.Path) == ".env" && useOf(name) == Model && o.Env.Get(name) == "" {
				c.Use = Model // some agents take their key from there
			}
		}
		if holds {
			if c.Instead, err = o.profileCopy(c.Path, values); err != nil {
				return nil, err
			}
			found = append(found, c)
		}
		if i >= startUp && len(content) > maxOwnScript {
			continue // such as nvm's, which names many more
		}
		for _, named := range homePath().FindAllString(content, -1) {
			for _, path := range o.pathsMeant(strings.ReplaceAll(named, `"`, ""), o.home()) {
				if !slices.Contains(queue, path) && o.isKeyFile(path) && !isProgram(path) {
					queue = append(queue, path)
				}
			}
		}
	}
	return found, nil
}

// profileCopy returns the entry that has `bash -l` read its profile at path without the credentials, since that often sets PATH too.
// It is "" for another file, or if a credential cannot be taken out. variables has the form of os.Environ.
func (o Options) profileCopy(path string, variables []string) (entry string, err error) {
	if profiles := o.expand("~/.bash_profile ~/.bash_login ~/.profile"); slices.Index(profiles, path) != 0 || o.Env.Get("BASH_ENV") != "" {
		return "", nil
	}
	content := ReadSettings(path)
	variables = slices.Concat(variables, secret.Settings(content), secret.Assignments(content))
	clean := strings.ReplaceAll(secret.NewMasker(variables).String(content), secret.Mask, "")
	if holdsValue(clean, variables) {
		return "", nil
	}
	return Copy(o.Copies, "BASH_ENV", "shopt -q login_shell || return 0\n"+clean)
}

// holdsValue reports whether a file has the value of one of the variables, beside its name or alone.
func holdsValue(content string, variables []string) bool {
	return slices.ContainsFunc(variables, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return strings.Contains(content, value) && (HasWord(content, name) || strings.TrimSpace(content) == value)
	})
}
