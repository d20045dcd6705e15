package credentials

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// only gives the test an empty home, and no other variables than these.
func only(t *testing.T, entries ...string) (home string) {
	home = t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	for _, entry := range append(entries, "HOME=~") {
		name, value, _ := strings.Cut(strings.ReplaceAll(entry, "~", home), "=")
		t.Setenv(name, value)
	}
	return home
}

// write makes files in home. A content that starts with "->" makes a link to that file of home, and one with "#!" a program.
func write(t *testing.T, home string, files map[string]string) {
	for name, content := range files {
		path, mode := filepath.Join(home, name), os.FileMode(0o600)
		if strings.HasPrefix(content, "#!") {
			mode = 0o700
		}
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			err = errors.Join(err, os.Symlink(filepath.Join(home, target), path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), mode))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestVariables(t *testing.T) {
	for environment, want := range map[string]string{
		"TOKENIZERS_PARALLELISM=false GIT_AUTHOR_NAME=somebody USE_AUTH=true MAX_TOKENS=4096 CACHE_KEY=v1 KEY_FILE=/absent":         "",
		"A=postgres://u:p@127.0.0.1:5432/d B=redis://:p@[::1] C=postgres://u:p@/d?host=/run/pg D=u:p@tcp(localhost:3306)/d":         "",
		"A=postgres://u:p@db.example.com/d B=u:p@tcp(example.com)/d C=Server=example.com;Password=p":                                "A B C",
		"A=postgres://u:p@localhost.example.com/d B=postgres://u:p@/d?host=example.com":                                             "A B",
		"PGPASSWORD=p DB_PASSWORD=p DB_HOST=localhost:5432":                                                                         "",
		"PGPASSWORD=p PGHOST=example.com DB_PASSWORD=p":                                                                             "DB_PASSWORD PGPASSWORD",
		"OPENAI_API_KEY=k OPENAI_URL=http://localhost":                                                                              "OPENAI_API_KEY",
		"A=Authorization=Bearer%20made-up-1 B=https://example.com/?access_token=made-up-1 C=*.key=01;35 D=-DstorePassword=changeit": "A B",
		"DATABASE_URL=postgres://localhost/d DB_PASSWORD=p A=Server=(localdb)\\x;Password=p":                                        "",
		"A_TOKEN=a B_TOKEN=b GATELOOP_PASS_ENV=A_*,C":                                                                               "B_TOKEN",

		"GITHUB_TOKEN=abc STRIPE_KEY=sk-1234567 AWS_ACCESS_KEY_ID=id AWS_REGION=eu": "AWS_ACCESS_KEY_ID GITHUB_TOKEN STRIPE_KEY",

		"APP_URL=http://localhost APP_KEY=made-up-1 APP_STRIPE_SECRET_KEY=k REDIS_CLOUD_TOKEN=t " +
			"MYSQL_ROOT_PASSWORD=p": "APP_STRIPE_SECRET_KEY REDIS_CLOUD_TOKEN",

		"SSHPASS=p BW_SESSION=madeUp1234 OP_SESSION_me=madeUp1234 DESKTOP_SESSION=plasma6-x11 TERM_SESSION_ID=madeUp1234": "BW_SESSION OP_SESSION_me SSHPASS",
	} {
		t.Run(environment, func(t *testing.T) {
			only(t, strings.Fields(environment)...)
			found, err := Find(Options{})
			if names, _ := found.Names(); err != nil || strings.Join(names, " ") != want {
				t.Errorf("got %q, %v", names, err)
			}
		})
	}
}

func TestFiles(t *testing.T) {
	home := only(t, "KUBECONFIG=~/a.yaml:/dev/null", "GNUPGHOME=~", "XDG_CONFIG_HOME=~/xdg", "MY_TOKEN=made-up", "GOOGLE_APPLICATION_CREDENTIALS=~/key")
	write(t, home, map[string]string{
		"a.yaml": "", "key": "", "xdg/gh/hosts.yml": "", ".aws/credentials": "", ".aws/config": "region = eu\n", ".azure/x": "",
		".zshrc": "export MY_TOKEN=made-up\n", ".bashrc": "alias l=ls\n", ".npmrc": "//r/:_authToken=${NPM_TOKEN}\n",
		".cargo/config.toml": "token = 't'", ".gradle/gradle.properties": "repoPassword=p\r\n",
	})
	found, err := Find(Options{Copies: t.TempDir(), AllowRead: []string{home + "/.azure"}, Has: func(name string) bool { return name == "Cargo.toml" }})
	want := []string{"~/.aws/credentials", "~/.gradle/gradle.properties", "~/.zshrc", "~/a.yaml", "~/xdg/gh/hosts.yml"}
	if _, files := found.Names(); err != nil || !slices.Equal(files, want) || !slices.Contains(found.paths(), home+"/key") {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestAStoreReachesAsFarAsItsLinksAndSettings(t *testing.T) {
	home := only(t, "PATH=~/tools/bin", "A_TOKEN=made-up")
	write(t, home, map[string]string{
		".ssh/keys": "->dot/keys", "dot/keys/id": "", "dot/keys/loop": "->.ssh", ".ssh/sub/id": "->dot/id", "dot/id": "",
		".ssh/config": "Include ~/dot/hosts\nIdentityFile \"%d/my keys/a\"\n", "dot/hosts": "  IdentityFile=~/b.pem\r\n", "my keys/a": "", "b.pem": "",
		".kube/config": "certificate-authority: ../ca.crt\nclient-key: ../client.pem\n", "client.pem": "", "ca.crt": "", "logins": "",
		".azure/python": "->python", "python": "#!/bin/sh", ".azure/tools": "->tools", "tools/bin/x": "", ".azure/work": "->work", "work/repo/x": "",
		".bashrc": ". \"$HOME/.more\"\nA_TOKEN=$(cat ~/.a)\n. ~/.aliases\n", ".more": "export UNSET_TOKEN=made-up-1\n", ".a": "made-up\n",
		".aliases": "export PGPASSWORD=made-up-1\n",
	})
	o := Options{Copies: t.TempDir(), Repo: home + "/work/repo", Has: func(string) bool { return false }, GitSettings: `helper = "store --file ~/logins"`}
	others := "~/.a ~/.azure ~/.kube ~/.more "
	for allowed, want := range map[string]string{
		"/.none": others + "~/.ssh ~/.ssh/keys ~/.ssh/sub/id ~/b.pem ~/client.pem ~/dot/hosts ~/logins ~/my keys/a",
		"/.ssh":  others + "~/client.pem ~/logins",
	} {
		o.AllowRead = []string{home + allowed}
		found, err := Find(o)
		if _, files := found.Names(); err != nil || strings.Join(files, " ") != want {
			t.Errorf("with %s allowed: got %q, %v", allowed, files, err)
		}
	}
}

func TestALoginIsFoundInEachToolsSyntax(t *testing.T) {
	for _, c := range []struct{ file, login, plain string }{
		{".yarnrc", `"//example.com/:_authToken" "made-up"`, `registry "https://example.com"`},
		{".gradle/gradle.properties", "gpr.key=made-up", "org.gradle.caching=true"},
		{".gradle/gradle.properties", "gpr=gh" + "p_aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lM4", "gpr.user=me"},
		{".bundle/config", `BUNDLE_GEMS__EXAMPLE__DEV: "me:made-up"`, `BUNDLE_BUILD__PG: "--with-dir=/a:/b"`},
		{".m2/settings.xml", "<settings><name>Private-Token</name>\n<value>made-up</value></settings>", "<settings><password>${env.A}</password></settings>"},
		{".hex/hex.config", `{api_key,<<"made-up">>}.`, `{offline,true}.`},
		{".config/go/env", "GOPROXY=https://me:made-up@example.com", "GOPROXY=https://example.com"},
		{".my.cnf", "host = example.com\npassword = made-up", "host = localhost\npassword = made-up"},
	} {
		for content, want := range map[string]int{c.login: 1, c.plain: 0} {
			write(t, only(t), map[string]string{c.file: content})
			if found, err := Find(Options{Copies: t.TempDir(), Has: func(string) bool { return false }}); err != nil || len(found) != want {
				t.Errorf("%s with %s: got %v, %v", c.file, content, found, err)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("registry=https://u:p@example.com/\n_auth=x\n", "_auth")
	f.Fuzz(func(t *testing.T, text, word string) {
		isLocalAddress(text)
		if HasWord(text, word) && !strings.Contains(text, word) || strings.Count(withoutLogins(text), "\n") > strings.Count(text, "\n") ||
			len(localPasswords(text)) > len(text) {
			t.Error("something was made up")
		}
	})
}

func TestVariablesAndStoresOfAChangedEnvironmentAreFound(t *testing.T) {
	home := only(t, "OLD_TOKEN=made-up-1")
	write(t, home, map[string]string{"moved/config": "token: made-up-2"})
	env := []string{"OLD_TOKEN", "NEW_TOKEN=made-up-3", "KUBECONFIG=" + home + "/moved/config"}
	found, err := Find(Options{Env: env, Copies: t.TempDir(), Has: func(string) bool { return false }})
	if variables, files := found.Names(); err != nil || strings.Join(append(variables, files...), " ") != "NEW_TOKEN ~/moved/config" {
		t.Errorf("found %v, %v", found, err)
	}
}
