package java

import (
	"gateloop/evidence/lang"
)

var files = lang.Files{
	Tests:     lang.TestClasses,
	Manifests: []string{"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "libs.versions.toml"},
	RunnerSettings: []string{
		"pom.xml", "junit-platform.properties", "testng.xml", "mvnw", "gradlew", "maven.config",
		"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "gradle.properties",
	},
	TestFolders: []string{"testFixtures"},
	Silencers:   []string{"@SuppressWarnings", "@SuppressFBWarnings", "//NOSONAR", "//NOPMD", "//CHECKSTYLE:OFF"},
}
