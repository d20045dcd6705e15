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
	"gateloop/internal/text"
)

// A dependency's name is "group:artifact".
var modules = lang.Modules{
	ListsDependencies: lang.HasName("pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml"),
	Dependencies:      dependencies, Scope: lang.AllManifests, Provides: provides,
	ImportWord: func(dependency string) string { return strings.Split(dependency, ":")[0] },

	Locate: locate, Separator: ".", SeesSiblings: true, Depends: depends,
}

// depends asks for the class's name too, since a file sees its own package, and may import another whole.
func depends(p *lang.Project, user, file string, imported bool) bool {
	parsed, class := p.Parse(user, file), lang.Stem(file)
	if imported {
		return text.HasWord(p.Read(user), class)
	}
	return parsed[0].Package == parsed[1].Package && parsed[0].Mentions(class)
}

var jvmExtensions = []string{".java", ".kt", ".scala", ".groovy"}

// packageFolders returns the folders, under any source root, that hold a package's files.
func packageFolders(p *lang.Project, pkg string) []string {
	all := lang.Cached(p, "java folders", "", func() (dirs []string) {
		for _, f := range p.Under(".") {
			if slices.Contains(jvmExtensions, path.Ext(f.Path)) {
				dirs = append(dirs, path.Dir(f.Path))
			}
		}
		slices.Sort(dirs)
		return slices.Compact(dirs)
	})
	suffix := "/" + strings.ReplaceAll(pkg, ".", "/")
	return lang.Cached(p, "java package", pkg, func() []string {
		return slices.DeleteFunc(slices.Clone(all), func(dir string) bool { return !strings.HasSuffix(dir, suffix) && dir != suffix[1:] })
	})
}

func locate(p *lang.Project, _ string, imp lang.Import) lang.Target {
	pkg, class := imp.Path, ""
	if dot := strings.LastIndexByte(pkg, '.'); dot >= 0 && (lang.IsCapitalized(pkg[dot+1:]) || !slices.Contains(imp.Names, "*")) {
		pkg, class = pkg[:dot], pkg[dot+1:]
	}
	var files []string
	dirs, foreign := packageFolders(p, pkg), false
	for _, dir := range dirs {
		for _, file := range p.In(dir) {
			if ext := path.Ext(file); slices.Contains(jvmExtensions, ext) {
				if foreign = foreign || ext != ".java"; class == "" || lang.Stem(file) == class {
					files = append(files, file)
				}
			}
		}
	}
	switch {
	case len(files) > 0:
		return lang.InFiles(files...)
	case isStandard(pkg):
		return lang.Target{Status: lang.Standard}
	case foreign: // Those languages do not name files for their classes.
		return lang.Target{}
	case len(dirs) > 0:
		return lang.Target{Status: lang.Missing, Wanted: path.Join(dirs[0], class)}
	}
	for parent := pkg; strings.Count(parent, ".") > 1; {
		parent = parent[:strings.LastIndexByte(parent, '.')]
		if dirs := packageFolders(p, parent); len(dirs) > 0 {
			wanted := path.Join(dirs[0], strings.ReplaceAll(pkg[len(parent):], ".", "/"))
			return lang.Target{Status: lang.Missing, Wanted: wanted, Doubt: "a dependency or a code generator may supply it"}
		}
	}
	return lang.Target{Status: lang.External, Package: pkg}
}

func isStandard(pkg string) bool {
	return text.HasAnyPrefix(pkg+".", "java.", "javax.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml.", "org.ietf.", "android.", "dalvik.", "kotlin.")
}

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
