package credentials

import (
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

func TestVariables(t *testing.T) {
	for environment, want := range map[string]string{
		"TOKENIZERS_PARALLELISM=false GIT_AUTHOR_NAME=somebody USE_AUTH=true MAX_TOKENS=4096 CACHE_KEY=v1 KEY_FILE=/absent": "",
		"GITHUB_TOKEN=abc STRIPE_KEY=sk-1234567 AWS_ACCESS_KEY_ID=id AWS_REGION=eu":                                         "AWS_ACCESS_KEY_ID GITHUB_TOKEN STRIPE_KEY",
		"A=postgres://u:p@127.0.0.1:5432/d B=redis://:p@[::1] C=postgres://u:p@/d?host=/run/pg D=u:p@tcp(localhost:3306)/d": "",
		"A=postgres://u:p@db.example.com/d B=u:p@tcp(example.com)/d C=Server=example.com;Password=p":                        "A B C",
		"A=postgres://u:p@localhost.example.com/d B=postgres://u:p@/d?host=example.com":                                     "A B",
		"PGPASSWORD=p DB_PASSWORD=p DB_HOST=localhost:5432":                                                                 "",
		"PGPASSWORD=p PGHOST=example.com DB_PASSWORD=p":                                                                     "DB_PASSWORD PGPASSWORD",
		"OPENAI_API_KEY=k OPENAI_URL=http://localhost":                                                                      "OPENAI_API_KEY",
		"A_TOKEN=a B_TOKEN=b GATELOOP_PASS_ENV=A_*,C":                                                                       "B_TOKEN",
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
	for name, content := range map[string]string{
		"a.yaml": "", "key": "", "xdg/gh/hosts.yml": "", ".aws/credentials": "", ".aws/config": "region = eu\n", ".azure/x": "",
		".zshrc": "export MY_TOKEN=made-up\n", ".bashrc": "alias l=ls\n", ".npmrc": "//r/:_authToken=${NPM_TOKEN}\n",
		".m2/settings.xml": "<password>p</password>", ".gradle/gradle.properties": "repoPassword=p\r\n",
	} {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	found, err := Find(Options{Copies: t.TempDir(), AllowRead: []string{home + "/.azure"}, Has: func(name string) bool { return name == "pom.xml" }})
	want := []string{"~/.aws/credentials", "~/.gradle/gradle.properties", "~/.zshrc", "~/a.yaml", "~/xdg/gh/hosts.yml"}
	if _, files := found.Names(); err != nil || !slices.Equal(files, want) || !slices.Contains(found.paths(), home+"/key") {
		t.Errorf("got %v, %v", found, err)
	}
}

func FuzzText(f *testing.F) {
	f.Add("registry=https://u:p@example.com/\n_auth=x\n", "_auth")
	f.Fuzz(func(t *testing.T, text, word string) {
		isLocalAddress(text)
		if HasWord(text, word) && !strings.Contains(text, word) || len(withoutLogins(text)) > len(text) || len(localPasswords(text)) > len(text) {
			t.Error("something was made up")
		}
	})
}
