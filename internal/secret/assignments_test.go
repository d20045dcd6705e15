package secret

import (
	"strings"
	"testing"
)

func TestASecretInACommandIsMaskedInEachForm(t *testing.T) {
	for _, form := range []string{
		`run -H 'Authorization: Bearer %'`, `run --header=X-Api-Key:%`, `run -u admin:%`, `run --user="me:%"`, `run -p%`, `sshpass -p % run`,
		`URL=https://example.com/?a=1&access_token=%&b=2 run`, `run -d '{"password":"%"}'`, `OPTS=-Ddb.password=% run`,
	} {
		command := strings.ReplaceAll(form, "%", "zq8Xw3LmPv91")
		if got := NewMasker(Assignments(command)).String(command); got != strings.ReplaceAll(form, "%", Mask) {
			t.Errorf("got %s", got)
		}
	}
	for _, command := range []string{"PGPASSWORD=correcthorsebattery psql", "mysql -u root -pcorrecthorsebattery db"} {
		if got := NewMasker(Assignments(command)).String(command); strings.Contains(got, "horse") {
			t.Errorf("got %s", got)
		}
	}
}

func TestEverydayCommandsHoldNoSecret(t *testing.T) {
	for _, command := range []string{
		"docker run -u 1000:1000 -p8080:80 --user node:node app", "npm run test:auth:e2e-chrome1", "pytest -pno:cacheprovider test_auth.py::test_v2_login",
		"mvn -pl auth-service2 test", "PGPASSWORD=postgres JWT_SECRET=not-a-real-secret make", `curl -H "Authorization: Bearer $TOKEN1"`,
		"mysql -p database12345",
	} {
		if got := Assignments(command); got != nil {
			t.Errorf("%s: got %q", command, got)
		}
	}
}

func TestSettingsAreToldFromCode(t *testing.T) {
	for line, want := range map[string]bool{
		"DB_PASSWORD=hunter2": true, "  db_password: Summer2024! # old\r\n": true, `password = "Winter2024x"`: true, `  "apiKey": "k3y-value",`: true,
		"export A_TOKEN='correcthorsebattery'": true, "set -gx A_TOKEN k3y-value": true, "//example.com/:_authToken=k3y-value": true, "DB=pg://u:pw1@h/d": true,
		"token = read(v2)": false, "key = sha256": false, "password: string;": false, "self.token = request.token": false, "A_TOKEN=${B1}": false,
	} {
		if got := Settings(line); got != nil != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func FuzzAssignments(f *testing.F) {
	f.Add("A_TOKEN=a1 run -u a:b1 -H 'Authorization: Basic c1'\npassword: d1")
	f.Fuzz(func(t *testing.T, s string) {
		for _, entry := range append(Assignments(s), Settings(s)...) {
			if _, value, _ := strings.Cut(entry, "="); value == "" || !strings.Contains(s, value) {
				t.Errorf("made up %q", entry)
			}
		}
	})
}
