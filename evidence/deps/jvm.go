package deps

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
)

// provideMaven gives the tree a local repository of its own, which has all that the user's has.
func (e *Env) provideMaven() error {
	if len(e.layout.dirs("pom.xml")) == 0 {
		return nil
	}
	own := e.slot.cache("maven")
	err := errors.Join(lend(mavenRepository(), own+"/repository"), lend(envOr("MAVEN_USER_HOME", home(".m2"))+"/wrapper", own+"/wrapper"))
	e.set("MAVEN_USER_HOME", own) // only the wrapper reads it
	if strings.ContainsAny(own, " \t") {
		// Maven's start script splits its options at spaces, whatever the quotes.
		link := filepath.Join(e.slot.temp, "maven")
		own, err = link, errors.Join(err, os.MkdirAll(own, 0o700), os.Symlink(own, link))
	}
	e.set("MAVEN_OPTS", strings.TrimSpace(os.Getenv("MAVEN_OPTS")+" "+mavenRepositoryOption+own+"/repository"))
	return err
}

const mavenRepositoryOption = "-Dmaven.repo.local="

// mavenRepository returns the user's local repository.
func mavenRepository() string {
	for _, option := range slices.Backward(strings.Fields(os.Getenv("MAVEN_OPTS"))) {
		if dir, ok := strings.CutPrefix(option, mavenRepositoryOption); ok {
			return dir
		}
	}
	var settings struct {
		Repository string `xml:"localRepository"`
	}
	_ = xml.Unmarshal([]byte(head(home(".m2/settings.xml"), 1<<20)), &settings)
	dir := os.Expand(strings.TrimSpace(settings.Repository), func(name string) string {
		if name == "user.home" {
			return home("")
		}
		return os.Getenv(strings.TrimPrefix(name, "env."))
	})
	if dir == "" {
		return home(".m2/repository")
	}
	return dir
}

// provideGradle gives the tree a Gradle home of its own, which reads the user's settings and downloads.
func (e *Env) provideGradle() (err error) {
	if len(e.layout.dirs("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")) == 0 {
		return nil
	}
	users, own := envOr("GRADLE_USER_HOME", home(".gradle")), e.slot.cache("gradle")
	e.set("GRADLE_USER_HOME", own)
	if exists(users+"/caches/modules-2") && os.Getenv("GRADLE_RO_DEP_CACHE") == "" {
		e.set("GRADLE_RO_DEP_CACHE", users+"/caches")
	}
	// A daemon would not outlive the command that started it.
	e.set("GRADLE_OPTS", strings.TrimSpace(os.Getenv("GRADLE_OPTS")+" -Dorg.gradle.daemon=false"))
	err = errors.Join(os.MkdirAll(own+"/jdks", 0o700), lend(users+"/wrapper", own+"/wrapper"))
	linked := []string{"gradle.properties", "init.d", "init.gradle", "init.gradle.kts"}
	jdks, _ := os.ReadDir(users + "/jdks")
	for _, jdk := range jdks {
		if jdk.IsDir() {
			linked = append(linked, "jdks/"+jdk.Name())
		}
	}
	for _, name := range linked {
		link := filepath.Join(own, name)
		if err = errors.Join(err, checkpoint.RemoveAll(link)); exists(filepath.Join(users, name)) {
			err = errors.Join(err, os.Symlink(filepath.Join(users, name), link))
		}
	}
	return err
}

// lend gives the folder own each file of the folder users that it lacks, or has in an older version.
// Downloaded archives, which never change, are links. The rest are copies, since tools write them in place.
func lend(users, own string) error {
	entries, _ := os.ReadDir(users)
	if len(entries) == 0 {
		return nil
	}
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	// Maven puts this file beside the versions that `mvn install` has made, and may make again.
	installed := exists(filepath.Join(filepath.Dir(users), "maven-metadata-local.xml")) || strings.HasSuffix(users, "-SNAPSHOT")
	for _, entry := range entries {
		from, to := filepath.Join(users, entry.Name()), filepath.Join(own, entry.Name())
		var err error
		switch {
		case entry.IsDir():
			err = lend(from, to)
		case entry.Type().IsRegular() && (installed || !slices.Contains([]string{".jar", ".zip", ".gz"}, filepath.Ext(from))):
			err = copyIfNewer(from, to)
		default:
			err = os.Symlink(from, to)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func copyIfNewer(from, to string) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	if old, err := os.Lstat(to); err == nil && old.Mode().IsRegular() && !source.ModTime().After(old.ModTime()) {
		return nil
	}
	return errors.Join(os.RemoveAll(to), copyFile(from, to, source.Mode().Perm()|0o200, nil), os.Chtimes(to, source.ModTime(), source.ModTime()))
}
