// Package java is what Gateloop knows of Java.
package java

import (
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/linter"
)

// Language is Java.
var Language = &lang.Language{
	Name: "java", Extensions: []string{".java"},
	Environment: "JAVA_HOME JAVA_TOOL_OPTIONS MAVEN_HOME MAVEN_USER_HOME MAVEN_OPTS MAVEN_ARGS GRADLE_USER_HOME GRADLE_OPTS ANDROID_HOME",
	Syntax:      syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes,
	Linters: linter.Tools{TaskRunners: []string{"gradle", "gradlew", "mvn", "mvnw"}},
}
