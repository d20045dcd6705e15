// Package golang is what Gateloop knows of Go.
package golang

import "gateloop/evidence/lang"

// Language is Go.
var Language = &lang.Language{
	Name: "go", Extensions: []string{".go"},
	Environment: `GOROOT GOPATH GOCACHE GOMODCACHE GOENV GOFLAGS GOTOOLCHAIN GOEXPERIMENT GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB
		CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS`,
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
}
