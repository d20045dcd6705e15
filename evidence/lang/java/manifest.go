package java

import (
	"cmp"
	"encoding/xml"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
)

var coordinates = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`["']([\w.-]+):([\w.-]+)(?::([^"'\s]*))?["']|group\s*[:=]\s*["']([\w.-]+)["'],\s*name\s*[:=]\s*["']([\w.-]+)["']`)
})

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	versions, data := map[string]string{}, p.Read(manifest)
	if path.Base(manifest) != "pom.xml" {
		for _, m := range coordinates().FindAllStringSubmatch(string(data), -1) {
			versions[m[1]+m[4]+":"+m[2]+m[5]] = m[3]
		}
		return versions, true
	}
	type dependency struct {
		Group    string `xml:"groupId"`
		Artifact string `xml:"artifactId"`
		Version  string `xml:"version"`
	}
	var pom struct {
		Direct  []dependency `xml:"dependencies>dependency"`
		Managed []dependency `xml:"dependencyManagement>dependencies>dependency"`
		Profile []dependency `xml:"profiles>profile>dependencies>dependency"`
		Parent  []dependency `xml:"parent"`
	}
	// The text is already UTF-8, whatever its declaration says.
	body := string(data)
	err := xml.Unmarshal([]byte(body[max(strings.Index(body, "<project"), 0):]), &pom)
	for _, d := range slices.Concat(pom.Parent, pom.Managed, pom.Profile, pom.Direct) {
		name := strings.TrimSpace(d.Group) + ":" + strings.TrimSpace(d.Artifact)
		versions[name] = cmp.Or(strings.TrimSpace(d.Version), versions[name])
	}
	return versions, err == nil
}

func provides(dependency, pkg string) bool {
	group, artifact, _ := strings.Cut(dependency, ":")
	groups, parts := strings.Split(group, "."), strings.Split(pkg, ".")
	shared := 2
	if len(groups) > 1 && slices.Contains([]string{"apache", "github", "eclipse", "google"}, groups[1]) { // Homes of unrelated projects.
		shared = 3
	}
	if len(groups) >= shared && len(parts) >= shared && slices.Equal(groups[:shared], parts[:shared]) {
		return true
	}
	name, _, _ := strings.Cut(artifact, "-")
	return slices.Contains(parts[:min(len(parts), 3)], name)
}
