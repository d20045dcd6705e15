package golang

import (
	"gateloop/evidence/lang"
)

var files = lang.Files{
	Tests:      &lang.TestNames{Suffixes: []string{"_test"}},
	Manifests:  []string{"go.mod", "go.work"},
	Lockfiles:  map[string]string{"go.sum": "go.mod", "go.work.sum": "go.work"},
	Silencers:  []string{"//nolint", "//lint:ignore", "//lint:file-ignore", "#nosec", "//revive:disable"},
	Linters:    lang.Linters{Names: []string{"vet", "gofmt"}, Own: []string{"golangci."}},
	Generators: []string{"gogenerate"},
}
