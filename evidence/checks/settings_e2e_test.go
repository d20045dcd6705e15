//go:build e2e

package checks

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestYarnGetsItsSettingsWithoutTheLogins(t *testing.T) {
	isolateNode(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	gittest.Write(t, home, files(`
-- .npmrc --
fund=false
//registry.example.com/:_authToken=made-up
-- .yarnrc --
colour "green"
"//registry.example.com/:_authToken" "made-up"
`))
	p := newProject(t, `
-- package.json --
{"name": "app", "license": "MIT", "scripts": {"test": "sh test.sh"}}
-- yarn.lock --
# yarn lockfile v1
-- test.sh --
! cat ~/.npmrc && ! cat ~/.yarnrc && ! yarn config list | grep made-up && yarn config get colour | grep green
`, Options{})
	p.expect(p.check("yarn test", ""), Pass, false)
}

func TestMavenGetsItsSettingsWithoutTheLogins(t *testing.T) {
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer private.Close()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -Duser.home="+home) // Java does not go by HOME
	gittest.Write(t, home, files(`
-- .m2/settings.xml --
<settings><servers><server><id>own</id><username>me</username><password>made-up</password></server></servers>
<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>`+private.URL+`</url></mirror></mirrors></settings>
`))
	p := newProject(t, `
-- pom.xml --
<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>calc</artifactId><version>1</version></project>
-- test.sh --
! cat ~/.m2/settings.xml 2>/dev/null && mvn -B validate
`, Options{})
	p.expect(p.check("sh test.sh", ""), Pass, false)
	// The mirror is still asked, and its refusal names what was withheld.
	if run := p.check("mvn -B compile", ""); !strings.Contains(fmt.Sprintf("%+v", run), `"allow_read": ["~/.m2/settings.xml"]`) {
		t.Errorf("got %+v", run)
	}
}
