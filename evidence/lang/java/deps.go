package java

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/credentials"
	"gateloop/internal/text"
)

var packageTools = toolchain.Tools{
	Sources: toolchain.Sources{Generated: []string{".java"}},
	Builds:  toolchain.Builds{Incremental: append([]string{"pom.xml"}, gradleBuilds...)},
	Logins:  toolchain.Logins{Settings: []string{"settings.xml"}, LendSettings: lendMavenSettings, Missed: refusedMavenSettings},

	SearchPaths: []string{"CLASSPATH"},
	Unreachable: []string{"Could not transfer artifact", "in offline mode and the artifact", "> Could not GET '", "> Could not HEAD '"},
	Caches:      func(t *toolchain.Tree) error { return errors.Join(provideMaven(t), provideGradle(t)) },
	Reads: func(_ context.Context, v toolchain.View, _ runner.Command) []string {
		return []string{v.Home(".m2/settings.xml"), v.Home(".gradle/gradle.properties")}
	},
}

const repositoryOption = "-Dmaven.repo.local="

// provideMaven gives the tree a local repository of its own, which has all that the user's has.
func provideMaven(t *toolchain.Tree) error {
	if !t.HasProject("pom.xml") {
		return nil
	}
	own := t.Caches + "/maven"
	err := errors.Join(
		toolchain.LendFolder(mavenRepository(t), own+"/repository", isDownloaded),
		toolchain.LendFolder(t.UsersFolder("MAVEN_USER_HOME", ".m2")+"/wrapper", own+"/wrapper", isDownloaded))
	t.Set("MAVEN_USER_HOME", own) // only the wrapper reads it
	if strings.ContainsAny(own, " \t") {
		// Maven's start script splits its options at spaces, whatever the quotes.
		link := t.Temp + "/maven"
		own, err = link, errors.Join(err, os.MkdirAll(own, 0o700), os.Symlink(own, link))
	}
	t.AddOption("MAVEN_OPTS", repositoryOption+own+"/repository")
	return err
}

// isDownloaded reports whether a file is an archive that `mvn install` has not made, and so will not make again.
func isDownloaded(file string) bool {
	version := filepath.Dir(file)
	return text.HasAnySuffix(file, ".jar", ".zip", ".gz") && !strings.HasSuffix(version, "-SNAPSHOT") && !toolchain.Exists(version, "../maven-metadata-local.xml")
}

// mavenRepository returns the user's local repository.
func mavenRepository(t *toolchain.Tree) string {
	for _, option := range slices.Backward(strings.Fields(t.Environ.Get("MAVEN_OPTS"))) {
		if dir, ok := strings.CutPrefix(option, repositoryOption); ok {
			return dir
		}
	}
	var settings struct {
		Repository string `xml:"localRepository"`
	}
	_ = xml.Unmarshal([]byte(toolchain.Read(t.Home(".m2/settings.xml"))), &settings)
	dir := strings.NewReplacer("${user.home}", t.Home(""), "${env.", "${").Replace(strings.TrimSpace(settings.Repository))
	return cmp.Or(os.Expand(dir, t.Environ.Get), t.Home(".m2/repository"))
}

// provideGradle gives the tree a Gradle home of its own, which reads the user's settings and downloads.
func provideGradle(t *toolchain.Tree) error {
	if !t.HasProject(slices.Concat(gradleBuilds, gradleSettings)...) {
		return nil
	}
	users, own := t.UsersFolder("GRADLE_USER_HOME", ".gradle"), t.Caches+"/gradle"
	t.Set("GRADLE_USER_HOME", own)
	if toolchain.Exists(users, "caches/modules-2") && t.Environ.Get("GRADLE_RO_DEP_CACHE") == "" {
		t.Set("GRADLE_RO_DEP_CACHE", users+"/caches")
	}
	t.AddOption("GRADLE_OPTS", "-Dorg.gradle.daemon=false") // it would not outlive the command that started it
	err := errors.Join(os.MkdirAll(own+"/jdks", 0o700), toolchain.LendFolder(users+"/wrapper", own+"/wrapper", isDownloaded))
	linked := []string{"gradle.properties", "init.d", "init.gradle", "init.gradle.kts"}
	jdks, _ := os.ReadDir(users + "/jdks")
	for _, jdk := range jdks {
		if jdk.IsDir() {
			linked = append(linked, "jdks/"+jdk.Name())
		}
	}
	for _, name := range linked {
		err = errors.Join(err, checkpoint.RemoveAll(filepath.Join(own, name)))
	}
	return errors.Join(err, toolchain.LendFiles(users, own, ".", linked, false))
}

// lendMavenSettings gives Maven a home in dir that differs from the user's only in the withheld settings.
// No variable names that file in every version of Maven.
func lendMavenSettings(t *toolchain.Tree, dir string) (err error) {
	own := dir + "/home"
	for i, c := range t.Withheld {
		if isMavenSettings(t, c) {
			t.Withheld[i].Instead = "MAVEN_OPTS=" + strings.TrimSpace(t.Vars.Get("MAVEN_OPTS")+" -Duser.home="+own)
			err = errors.Join(err, os.MkdirAll(own+"/.m2", 0o700), os.Symlink(c.Copy, filepath.Join(own, ".m2", filepath.Base(c.Path))))
		}
	}
	if !toolchain.Exists(own) {
		return err
	}
	rest, _ := fs.Glob(os.DirFS(t.Home("")), "*")
	mavens, _ := fs.Glob(os.DirFS(t.Home("")), ".m2/*")
	return errors.Join(err, toolchain.LendFiles(t.Home(""), own, ".", append(rest, mavens...), false))
}

func isMavenSettings(t *toolchain.Tree, c credentials.Credential) bool {
	return c.Copy != "" && filepath.Dir(c.Path) == t.Home(".m2") && t.HasProject("pom.xml")
}

// refusedMavenSettings goes by Maven's complaint about a repository that wants a login.
func refusedMavenSettings(t *toolchain.Tree, output string) credentials.Set {
	const refused = `(?i)could not transfer .*(\b40[13]\b|unauthorized|not authorized|auth\w+ failed)`
	return t.Withheld.Where(func(c credentials.Credential) bool {
		return isMavenSettings(t, c) && regexp.MustCompile(refused).MatchString(output)
	})
}
