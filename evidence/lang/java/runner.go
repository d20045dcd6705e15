package java

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

const (
	mavenRunner  = "maven"
	gradleRunner = "gradle"
)

var (
	gradleBuilds   = []string{"build.gradle", "build.gradle.kts"}
	gradleSettings = []string{"settings.gradle", "settings.gradle.kts"}
	crashes        = []string{"The forked VM terminated", "finished with non-zero exit value"}
	gradleTestTask = runner.Settings{
		Sections:   []string{`(?m)^(?:test|tasks\.test|tasks\.(?:named|withType)[^{\n]*[tT]est[^{\n]*)(?:\.\w+.*| *\{.*\}| *\{(?s:.*?)^\})$`},
		Appendable: true,
	}
)

var runners = runner.Tools{
	Runners: []runner.Runner{{
		Name: mavenRunner, Arguments: mavenArguments, Forks: true, Crashes: crashes,
		Narrowed: func(j *runner.Job) [][]string { return [][]string{slices.Concat(j.Argv, selectClasses(j))} },
		JUnit:    []string{"target/surefire-reports/TEST-*.xml", "target/failsafe-reports/TEST-*.xml"}, Manifests: []string{"pom.xml"},
		Stopped: func(j *runner.Job, output string) bool {
			return strings.Contains(output, ". SKIPPED") || stopsAtFailure(j, "pom.xml")
		},
	}, {
		Name: gradleRunner, Arguments: gradleArguments, Forks: true, Crashes: crashes,
		JUnit: []string{"build/test-results/*/TEST-*.xml", "*/build/test-results/*/TEST-*.xml"}, Manifests: slices.Concat(gradleBuilds, gradleSettings),
		Stopped: func(j *runner.Job, _ string) bool { return stopsAtFailure(j, gradleBuilds...) },
	}},
	Extensions: []string{".java", ".kt", ".scala", ".groovy"}, Manifests: append([]string{"pom.xml"}, gradleBuilds...),
	Detect: detectChecks, Recognise: recognise, Toolchain: []string{"java"},
	Messages: runner.Messages{
		DidNotCompile: []string{"COMPILATION ERROR", "Compilation failed"},
		BuildError:    `COMPILATION ERROR|Compilation (?:failed|error)`,
		MissingName:   `symbol: +\w+ (\w+)`,
		IsNoise:       report.FramesIn("org.junit.", "java.base/", "org.apache.maven.", "org.gradle."),
	},
	Settings: map[string]runner.Settings{
		"build.gradle": gradleTestTask, "build.gradle.kts": gradleTestTask,
		"pom.xml": {Sections: []string{
			`<plugin>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>maven-surefire-plugin(?s:.*?)</plugin>`,
			`<(?:skipTests|maven\.test\.[\w.]+|test|surefire\.(?:ex|in)cludes?\w*)>[^<]*</[\w.]+>`,
		}},
	},
}

// detectChecks checks a module from the top of its build, so that its neighbours come from the tree and not from installed jars.
func detectChecks(s *runner.Search, dir string) []runner.Command {
	switch {
	case s.Has(dir, "pom.xml"):
		top := dir
		for above := range lang.Up(path.Dir(dir)) {
			module, _ := runner.Within(top, above)
			if strings.Contains(strings.ReplaceAll(runner.Read(s.Tree, above, "pom.xml"), "<module>./", "<module>"), "<module>"+module) {
				top = above
			}
		}
		return runner.In(top, append(launcher(s.Tree, top, "mvnw", "mvn"), "-B", "--fail-at-end", "test")...)
	case s.Has(dir, gradleBuilds...), s.Has(dir, gradleSettings...):
		top := cmp.Or(runner.Nearest(s.Tree, dir, gradleSettings...), dir)
		return runner.In(top, append(launcher(s.Tree, top, "gradlew", "gradle"), "--continue", "test")...)
	}
	return nil
}

// launcher returns the project's own wrapper, or else the installed program.
func launcher(tree fs.FS, dir, wrapper, program string) []string {
	info, err := fs.Stat(tree, path.Join(dir, wrapper))
	switch {
	case err != nil:
		return []string{program}
	case info.Mode()&0o100 == 0: // as committed from Windows
		return []string{"sh", wrapper}
	}
	return []string{"./" + wrapper}
}

func recognise(l runner.Line) runner.Meaning {
	if l.Program == "sh" && (l.Word == "mvnw" || l.Word == "gradlew") {
		return runner.Meaning{Launches: l.Args}
	}
	return runner.Meaning{Runner: map[string]string{"mvn": mavenRunner, "mvnw": mavenRunner, "gradle": gradleRunner, "gradlew": gradleRunner}[l.Program]}
}

func mavenArguments(j *runner.Job) []string {
	argv := slices.Clone(j.Argv)
	if !runner.HasFlag(argv, "-DtrimStackTrace") {
		argv = append(argv, "-DtrimStackTrace=false") // Surefire 2 would keep only the test's own frames
	}
	return append(append(argv, "-Dsurefire.skipAfterFailureCount=0"), selectClasses(j)...)
}

func gradleArguments(j *runner.Job) []string {
	return append(runner.Without(j.Argv, "--fail-fast", "--continue"), "--continue", "--no-daemon", "--no-build-cache")
}

// selectClasses returns Maven's arguments that select the files' classes, in whichever modules have them.
func selectClasses(j *runner.Job) []string {
	if len(j.Files) == 0 || runner.HasFlag(j.Argv, "-Dtest") {
		return nil
	}
	var classes []string
	for _, file := range j.Files {
		classes = append(classes, lang.Stem(file)+"*")
	}
	return []string{"-Dtest=" + strings.Join(classes, ","), "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"}
}

// stopsAtFailure reports whether a build file of one of these names says so, in a way that no argument overrides.
func stopsAtFailure(j *runner.Job, names ...string) bool {
	for _, name := range names {
		for _, module := range j.Manifests(name) {
			if text.ContainsOneOf(runner.Read(j.Tree, module, name), "<skipAfterFailureCount>", "failFast") {
				return true
			}
		}
	}
	return false
}
