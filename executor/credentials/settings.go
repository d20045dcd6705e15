package credentials

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/internal/secret"
	"gateloop/internal/text"
)

// settingsFiles mix a tool's settings with its logins. One is hidden only if it holds a login.
var settingsFiles = []struct {
	use Use
	// paths are as for [Options.expand], with the one that the tool prefers first.
	paths string
	// variable, if the tool has one, points it at a copy without the logins.
	variable string
	// neededBy are the files of a project whose tool cannot run without this one, which then stays readable.
	neededBy string
}{
	{Registry, "$npm_config_userconfig $NPM_CONFIG_USERCONFIG ~/.npmrc", "npm_config_userconfig", ""},
	{Registry, "CONFIG/pnpm/rc CONFIG/pnpm/auth.ini ~/.yarnrc ~/.yarnrc.yml", "", ""},
	{Registry, "~/.bunfig.toml", "", "bun.lock*"},
	{Registry, "$PIP_CONFIG_FILE CONFIG/pip/pip.conf ~/.pip/pip.conf", "PIP_CONFIG_FILE", ""},
	{Registry, "CONFIG/uv/uv.toml", "", "uv.lock"},
	{Registry, "CONFIG/pypoetry/auth.toml", "", "poetry.lock"},
	{Registry, "~/.condarc", "", "environment.y*ml"},
	{Registry, "~/.cargo/config ~/.cargo/config.toml $CARGO_HOME/config.toml", "", "Cargo.toml"},
	{Registry, "~/.m2/settings.xml ~/.m2/settings-security.xml", "", ""},
	{Registry, "~/.gradle/gradle.properties $GRADLE_USER_HOME/gradle.properties", "", "*.gradle*"},
	{Registry, "~/.bundle/config", "", "Gemfile"},
	{Registry, "~/.composer/auth.json CONFIG/composer/auth.json", "", "composer.json"},
	{Registry, "~/.nuget/NuGet/NuGet.Config", "", "*.*proj"},
	{Registry, "$GOENV CONFIG/go/env", "GOENV", ""},
	{Registry, "~/.sbt/.credentials ~/.sbt/*/*credentials* ~/.ivy2/.credentials", "", "*.sbt"},
	{Registry, "~/.hex/hex.config", "", "mix.exs"},
	{Registry, "CONFIG/dart/pub-tokens.json", "", "pubspec.yaml"},
	{Registry, "$HELM_REPOSITORY_CONFIG CONFIG/helm/repositories.yaml", "HELM_REPOSITORY_CONFIG", ""},
	{Registry, "$TF_CLI_CONFIG_FILE ~/.terraformrc", "TF_CLI_CONFIG_FILE", ""},
	{Other, "~/.dbt/profiles.yml", "", "dbt_project.yml"},
	{Registry, "$DOCKER_CONFIG/config.json ~/.docker/config.json", "", ""},
	{AWS, "$AWS_CONFIG_FILE ~/.aws/config", "AWS_CONFIG_FILE", ""},
}

// loginLine matches a setting that holds a login itself, and does not just name a variable.
var loginLine = sync.OnceValue(func() *regexp.Regexp {
	const names = `token|password|passphrase|secret|(?:[._]|api)key|access_key_id|_auth|"auth"|authident`
	// Bundler names a login after its host, and gives it as user:password or as a token alone.
	const bundler = `^BUNDLE_\w+__\w+: *["']?[^\s"':/-]+:[^/]|^BUNDLE_\w+__(?:com|org|io|net):`
	return regexp.MustCompile(`(?im)(?:` + names + `)(?:["']?[ \t]*[=:>]|" value=|"? +"|,\s*<<)[ \t]*["']?[^\s"'$<]|` + bundler)
})

func (o Options) findSettings() (found Set, err error) {
	for _, s := range settingsFiles {
		if s.neededBy != "" && o.Has(s.neededBy) {
			continue
		}
		for i, path := range o.expand(s.paths) {
			content := ReadSettings(path)
			found = append(found, o.keysNamedIn(content, filepath.Dir(path), Credential{Use: s.use, Store: path})...)
			clean := withoutLogins(content)
			if name := filepath.Base(path); strings.HasPrefix(name, "auth.") || strings.Contains(name, "credentials") {
				clean = ""
			}
			if clean == content {
				continue
			}
			c := Credential{Path: path, Use: s.use, Copy: filepath.Join(o.Copies, fmt.Sprint(len(found), "-", filepath.Base(path)))}
			if err := os.WriteFile(c.Copy, []byte(clean), 0o600); err != nil {
				return nil, err
			}
			if s.variable != "" && i == 0 {
				c.Instead = s.variable + "=" + c.Copy
			}
			found = append(found, c)
		}
	}
	for _, path := range o.expand("~/.my.cnf") {
		if content := strings.ReplaceAll(ReadSettings(path), " ", ""); loginLine().MatchString(content) && !isLocalAddress("host=localhost\n"+content) {
			found = append(found, Credential{Path: path})
		}
	}
	for _, path := range o.expand("$PGPASSFILE ~/.pgpass") {
		content := ReadSettings(path)
		if local := localPasswords(content); local != content {
			instead, err := Copy(o.Copies, "PGPASSFILE", local)
			return append(found, Credential{Path: path, Instead: instead}), err
		}
	}
	return found, nil
}

// loginElement matches a login in XML, and captures the tags before it. A header's value is one if its name says so.
var loginElement = sync.OnceValue(func() *regexp.Regexp {
	const names = `[\w.-]*(?:token|password|passphrase|secret|(?:[._-]|api)key|authorization)`
	return regexp.MustCompile(`(?is)(<(?:` + names + `|master)>|<name>\s*` + names + `\s*</name>\s*<value>)(?:\s*<!\[CDATA\[.*?\]\]>|[^<]*)`)
})

func withoutLogins(settings string) string {
	if strings.Contains(settings, "</settings") { // Maven's, where a line may hold more than one element
		return secret.NewMasker(nil).String(loginElement().ReplaceAllStringFunc(withoutURLLogins(settings), func(login string) string {
			if strings.Contains(login, "${") {
				return login
			}
			return loginElement().ReplaceAllString(login, "$1")
		}))
	}
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(withoutURLLogins(settings))), func(line string) bool {
		return loginLine().MatchString(line) || secret.NewMasker(nil).String(line) != line
	})
	return strings.Join(lines, "")
}

// localPasswords returns the lines of a PostgreSQL password file that can be for this machine.
func localPasswords(file string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(file)), func(line string) bool {
		host, _, isEntry := strings.Cut(line, ":")
		return isEntry && host != "*" && !isLocalAddress(host)
	}), "")
}

// Copy writes settings into the folder dir, and returns the entry that points variable at them.
func Copy(dir, variable, settings string) (entry string, err error) {
	path := filepath.Join(dir, variable)
	return variable + "=" + path, os.WriteFile(path, []byte(settings), 0o600)
}

// ReadSettings returns the text of a regular file of modest size at an absolute path, or else "".
func ReadSettings(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	return text.ReadSmall(path)
}

// RegistrySettings returns the text of the user's settings for package managers. env is as [Options.Env].
func RegistrySettings(env ...string) (all string) {
	o := Options{Env: env}
	for _, s := range settingsFiles {
		for _, path := range o.expand(s.paths) {
			if s.use == Registry {
				all += ReadSettings(path) + "\n"
			}
		}
	}
	return all
}
