# The parsers are C, so a release is built for the platform that it is built on.
version: 2
project_name: gateloop
builds:
  - main: ./cmd/gateloop
    env: [CGO_ENABLED=1]
    goos: ["{{ .Runtime.Goos }}"]
    goarch: ["{{ .Runtime.Goarch }}"]
    ldflags: ["-s -w -X gateloop/harness.version={{ .Version }}"]
archives:
  - files: [LICENSE, README.md, docs/**/*, cmd/gateloop/completion/*]
nfpms:
  - formats: [deb]
    description: A gatekeeper for coding agents
    license: MIT
    maintainer: The Gateloop authors
    dependencies: [git, libc6]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/gateloop/copyright}
      - {src: cmd/gateloop/completion/bash, dst: /usr/share/bash-completion/completions/gateloop}
      - {src: cmd/gateloop/completion/zsh, dst: /usr/share/zsh/vendor-completions/_gateloop}
      - {src: cmd/gateloop/completion/fish, dst: /usr/share/fish/vendor_completions.d/gateloop.fish}
checksum:
  name_template: checksums.txt
changelog:
  disable: true
