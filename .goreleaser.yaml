# The parsers are C, so each further platform needs its own C compiler.
version: 2
project_name: gateloop
builds:
  - main: ./cmd/gateloop
    env: [CGO_ENABLED=1]
    goos: [linux]
    goarch: [amd64]
    ldflags: ["-s -w -X gateloop/harness.version={{ .Version }}"]
archives:
  - files: [LICENSE, README.md, docs, cmd/gateloop/completion/*]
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
