package credentials

import (
	"strings"
	"testing"

	"gateloop/internal/text"
)

func TestAFileWithACredentialIsKnownAndItsStandInHasNone(t *testing.T) {
	const value = "q8Zr4Lm" + "2Vx9Tb7Kd"
	token := "ghp_" + strings.Repeat("a1B2c3D4e5F6g7H8i9", 2)
	for _, c := range []struct {
		path, content string
		holds         bool
	}{
		{".env", "REGION=north\nPORT=8080\nUSE_AUTH=true\nAPI_TOKEN=\nURL=http://localhost:3000/x\n", false},
		{".env", "API_TOKEN=${FROM_VAULT}\nMAX_TOKENS=4096\nKEY_FILE=./test.pem\n", false},
		{"settings.json", `{"permissions": {"deny": ["Bash(npm publish:*)"]}, "author": "A. Person", "key": "orders-by-customer"}`, false},
		{"ca.crt", "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUQ8Zr4Lm2Vx9Tb7KdMAoGCCqGSM49BAMCMA8xDTALBgNV\n-----END CERTIFICATE-----\n", false},
		{"auth.md", "Send the token: it expires.\n\n    API_KEY=your-api-key\n", false},
		{"lexer.js", `const token = read("utf8"); if (kind === "password_v2") hash(secret, "sha256");`, false},
		{"empty.key", "\n", false},
		{".env", "REGION=north\nAPI_TOKEN=" + value + "\n", true},
		{".env", "\ufeffexport DB_PASSWORD='" + value + "' # mine\r\n", true},
		{".env", "DB_HOST=localhost\nDB_PASSWORD=postgres\n", true},
		{".env", "DATABASE_URL=postgres://me:" + value + "@db.example.com/x\n", true},
		{".env", "STRIPE=" + value + "0123456789\n", true},
		{".env", "ANYTHING=" + token + "\n", true},
		{"local.json", `{"db":{"host":"x","clientSecret":"` + value + `"}}`, true},
		{"local.yml", "db:\n  password: " + value + "\n", true},
		{"local.xml", "<db><password>" + value + "</password></db>", true},
		{"notes.md", "Log in with " + token + "\n", true},
		{"local.js", `module.exports = { db: { user: "app", password: "` + value + `" } };`, true},
		{"local.py", `EMAIL_PASSWORD = os.environ.get("MAIL_PW", "` + value + `")`, true},
		{"local.py", `ES = connect("localhost", basic_auth=("elastic", "` + value + `"))`, true},
		{"local.py", `DSN = "host=localhost password=` + value + `"`, true},
		{"config/master.key", value, true},
		{"token.txt", value, true},
	} {
		f := File{Path: c.path, Content: []byte(c.content), Prose: text.HasAnySuffix(c.path, ".md", ".js", ".py")}
		if _, holds := f.Holds(); holds != c.holds {
			t.Errorf("%s with %q: holds is %v", c.path, c.content, holds)
		}
		if standIn := string(f.StandIn()); c.holds && (strings.Contains(standIn, value) || strings.Contains(standIn, token)) {
			t.Errorf("the stand-in for %q is %q", c.content, standIn)
		}
	}
}

func TestAStandInKeepsTheOtherSettings(t *testing.T) {
	f := File{Path: ".env", Content: []byte("PORT=80\nDB_PASSWORD=1234\nLIMIT=12345\n")}
	if got, want := string(f.StandIn()), "PORT=80\nDB_PASSWORD="+Fake("")+"\nLIMIT=12345\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzFile(f *testing.F) {
	f.Add("A=1\nTOKEN=\"x\\\"y\"\n")
	f.Fuzz(func(t *testing.T, content string) {
		file := File{Path: ".env", Content: []byte(content)}
		if _, holds := file.Holds(); !holds && file.StandIn() != nil {
			t.Errorf("%q has a stand-in, and no credential", content)
		}
	})
}
