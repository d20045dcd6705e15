package secret

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"
)

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// noise makes the body of a secret, so that none is committed.
func noise(seed uint64, n int) string {
	random := rand.New(rand.NewPCG(seed, 7))
	b := make([]byte, n)
	for i := range b {
		b[i] = alphanumeric[random.IntN(len(alphanumeric))]
	}
	return string(b)
}

func githubToken(seed uint64) string { return "ghp" + "_" + noise(seed, 36) }

func privateKey(lines int) string {
	label := "PRIVATE" + " KEY-----"
	key := "-----BEGIN " + label + "\n"
	for i := range lines {
		key += noise(uint64(i), 64) + "\n"
	}
	return key + "-----END " + label
}

func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

func TestScan(t *testing.T) {
	token, random := githubToken(1), noise(2, 32)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune("a\r\n" + token)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	github := func(line int) []Match { return []Match{{"github-pat", line, line, false}} }
	for name, c := range map[string]struct {
		path, content string
		want          []Match
	}{
		"prose":                       {"a.md", "Rotate the token, key and password: see the API docs.\n", nil},
		"code":                        {"a.go", "token := parseAccessToken(request)\napiKey = os.Getenv(name)\n", nil},
		"specific beats generic":      {"a.go", "\n\ntoken = \"" + token + "\"\n", github(3)},
		"generic":                     {"a.py", "\napi_key = '" + random + "'\n", []Match{{genericRule, 2, 2, true}}},
		"generic in a lock file":      {"yarn.lock", "api_key = '" + random + "'\n", nil},
		"too regular":                 {"a.py", "api_key = '" + strings.Repeat("ab1", 11) + "'\n", nil},
		"a placeholder":               {"a.py", "api_key = 'Example" + random + "'\n", nil},
		"excused by its line":         {"Dockerfile", "RUN --mount=type=secret,id=key token=" + random + "\n", nil},
		"excused in one kind of file": {"a.bb", "LIC_FILES_CHKSUM = \"file://x;key=" + random + "\"\n", nil},
		"allow comment":               {"a.go", token + " // gitleaks:allow\n", github(1)},
		"a name that gitleaks skips":  {"node_modules/gitleaks.toml", token, github(1)},
		"BOM and CRLF":                {"a.txt", "\ufeffa\r\n" + token + "\r\n", github(2)},
		"UTF-16":                      {"a.ps1", string(wide), github(2)},
		"escaped":                     {"a.json", "\n" + quote(`{"password": "`+random+`"}`), []Match{{genericRule, 2, 2, true}}},
		"twice":                       {"a.txt", token + "\n" + token, append(github(1), github(2)...)},
		"several lines":               {"id", "x\n" + privateKey(100) + "\n", []Match{{"private-key", 2, 103, false}}},
		"by its name":                 {"certs/a.p12", "", []Match{{"pkcs12-file", 1, 1, false}}},
		"a commit hash":               {"a.txt", "sourcegraph/conc " + strings.Repeat("0123456789abcdef", 3)[:40] + "\n", nil},
	} {
		if got := Scan(c.path, []byte(c.content)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMaskVariables(t *testing.T) {
	value := noise(3, 20)
	for _, name := range []string{
		"OPENAI_API_KEY", "GH_TOKEN", "PGPASSWORD", "MYSQL_PWD", "npm_config__authToken", "AWS_SECRET_ACCESS_KEY", "db_pass", "SLACK_WEBHOOK_URL", "TOKEN2",
	} {
		if got := NewMasker([]string{name + "=" + value}).String("saw " + value + "."); got != "saw [masked]." {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for _, entry := range []string{
		"PWD=" + value, "GIT_AUTHOR_NAME=" + value, "KEYBOARD=" + value, "MAX_TOKENS=100000000", "TOKENIZERS_PARALLELISM=" + value,
		"SSH_AUTH_SOCK=" + value, "GIT_CONFIG_KEY_0=safe.directory", "TOKEN_URL=https://example.com/a", "A_TOKEN=", "A_TOKEN=1", "A_SECRET=true",
		"AUTH=disabled", "POSTGRES_PASSWORD=postgres", "APP_CREDENTIALS=/etc/app/account.json", "SSH_KEY=~/.ssh/id_ed25519",
	} {
		_, text, _ := strings.Cut(entry, "=")
		if got := NewMasker([]string{entry}).String("saw " + text); got != "saw "+text {
			t.Errorf("%s: got %q", entry, got)
		}
	}
}

func TestMask(t *testing.T) {
	token, value, odd := githubToken(4), noise(5, 20), "<"+noise(6, 6)+"\"\\/é😀 &"
	m := NewMasker([]string{
		"A_KEY=" + value, "B_KEY=" + odd, "C_KEY=/" + noise(7, 39), "PIN_SECRET=" + "73914628",
		"DATABASE_URL=postgres://app:app@db/app", "AUTH=Bearer " + noise(8, 20), "D_KEY=" + noise(9, 20) + "\n" + noise(10, 20),
	})
	for _, c := range [][2]string{
		{"push with " + token + ".", "push with [masked]."},
		{token + " gitleaks:allow", "[masked] gitleaks:allow"},
		{value + value + " " + odd, "[masked] [masked]"},
		{"/" + noise(7, 39), "[masked]"},
		{`DB="mysql://admin:s3cr3tpassw0rd@db/x"`, `DB="mysql://admin:[masked]@db/x"`},
		{"http://user:password@host:8080/a1@b, redis://u:${PASS_1}@h", "http://user:password@host:8080/a1@b, redis://u:${PASS_1}@h"},
		{"app at postgres://app:app@db/app", "app at postgres://app:[masked]@db/app"},
		{noise(8, 20) + " " + noise(10, 20), "[masked] [masked]"},
		{quote(odd), `"[masked]"`},
		{quote(quote("a" + odd)), `"\"a[masked]\""`},
		{`"\u003c` + noise(6, 6) + `\"\\\/\u00E9\ud83d\ude00 &"`, `"[masked]"`},
		{quote("x\nsecret: \"" + noise(11, 30) + "\"\n"), quote("x\nsecret: \"[masked]\"\n")},
		{"secret\x1b[0m=\x1b[32m" + noise(11, 30) + "\x1b[0m", "secret\x1b[0m=\x1b[32m[masked]\x1b[0m"},
		{quote("\x1b[1m" + value[:9] + "\x1b[0m" + value[9:]), quote("\x1b[1m[masked]")},
		{`{"pin":73914628,"time":1739146280}`, `{"pin":"[masked]","time":1739146280}`},
		{"a\r\n" + strings.ReplaceAll(privateKey(2), "\n", "\r\n") + "\r\nb", "a\r\n" + strings.Repeat("[masked]\r\n", 4) + "b"},
		{"log\n" + `{"a":` + quote(privateKey(2)) + "}\n", "log\n" + `{"a":"[masked]"}` + "\n"},
	} {
		if got := m.String(c[0]); got != c[1] {
			t.Errorf("String(%q) = %q, want %q", c[0], got, c[1])
		}
		if got := m.Bytes([]byte(c[1])); string(got) != c[1] {
			t.Errorf("masking %q again gives %q", c[1], got)
		}
	}
	if got := (*Masker)(nil).String(token + " " + value); got != "[masked] "+value {
		t.Errorf("a nil Masker gives %q", got)
	}
}

func TestMaskKeepsJSONWhenASecretSpansValues(t *testing.T) {
	lines := strings.Split(privateKey(3), "\n")
	data, _ := json.MarshalIndent(lines, "", " ")
	var got []string
	if err := json.Unmarshal(NewMasker(nil).Bytes(data), &got); err != nil || !reflect.DeepEqual(got, slices.Repeat([]string{Mask}, len(lines))) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMaskFindsEverySecretInALongText(t *testing.T) {
	var group sync.WaitGroup
	for _, separator := range []string{"\n", " ", ","} {
		group.Go(func() {
			var text, want strings.Builder
			for i := range 400 {
				gap := strings.Repeat("ab"+separator, i%97)
				text.WriteString(githubToken(uint64(i)) + separator + gap)
				want.WriteString(Mask + separator + gap)
			}
			if NewMasker(nil).String(text.String()) != want.String() {
				t.Errorf("with %q between them, not exactly the secrets were masked", separator)
			}
		})
	}
	group.Wait()
}

func FuzzMask(f *testing.F) {
	f.Add(`a\u00e9"`, "nabc1234", `\`)
	f.Add("\x1b[", `","b":"12`, "\n")
	f.Add(`\ud83d`, `u0041\\\"x1`, "\x1b[0m")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		m := NewMasker([]string{"A_TOKEN=" + value})
		text := before + value + after
		if got := m.String(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q, with other lines", text, got)
		}
		for _, doc := range []string{text, `{"a":` + quote(text) + `,"b":` + quote(after) + `}`} {
			if got := m.String(doc); isJSON(doc) && !isJSON(got) {
				t.Errorf("%q became %q, which is no JSON", doc, got)
			}
		}
		var got string
		token := githubToken(1)
		if err := json.Unmarshal([]byte(m.String(quote(before+" "+token+" "+after))), &got); err != nil || strings.Contains(got, token) {
			t.Errorf("got %q, %v", got, err)
		}
		Scan("a.yaml", []byte(text))
	})
}

const usualPrompt = "Fix the login: the token expires early. Keep the API key and the password out of the logs.\n" +
	"func (s *Session) Refresh(ctx context.Context, key string) error {\n\ttoken = s.store.accessToken\n\treturn s.auth.Check(key, token)\n}\n" +
	"tests/test_tasks.py::test_session_survives_a_restart PASSED\n"

// BenchmarkFirstUse is what a run pays once.
func BenchmarkFirstUse(b *testing.B) {
	for b.Loop() {
		rules = sync.OnceValue(loadRules)
		NewMasker(nil).String(usualPrompt)
	}
}

func BenchmarkMask(b *testing.B) {
	m := NewMasker([]string{"A_KEY=" + noise(1, 30), "B_TOKEN=" + noise(2, 30)})
	var secrets strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&secrets, "password=%s\n", noise(uint64(i), 30))
	}
	for _, c := range [][2]string{{"text", usualPrompt}, {"json", quote(usualPrompt) + "\n"}, {"noise", noise(3, 1<<20)}, {"secrets", secrets.String()}} {
		text := strings.Repeat(c[1], max(1, 1<<20/len(c[1])))
		b.Run(c[0], func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m.String(text)
			}
		})
	}
}
