package credentials

import (
	"os"
	"slices"
	"strings"
)

// InCI reports whether this process is part of a CI job, whose variables were chosen for its checks.
func InCI() bool {
	// Azure Pipelines, TeamCity and older Jenkins do not set CI.
	return slices.ContainsFunc([]string{"CI", "GITHUB_ACTIONS", "TF_BUILD", "TEAMCITY_VERSION", "BUILD_TAG"}, func(name string) bool {
		return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv(name)))
	})
}
