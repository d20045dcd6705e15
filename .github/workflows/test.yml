# The tests that need only Go, git and a C compiler. The others need Linux, and .ci/run runs them.
name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # Tests of confinement skip where there is none, so that must not go unseen.
      - name: The sandbox holds
        run: |
          go build -o "$RUNNER_TEMP/gateloop" ./cmd/gateloop
          cd "$RUNNER_TEMP"
          ./gateloop doctor --json >doctor.json || true # this folder is no repository
          jq -e '.items[] | select(.subject == "confinement") | debug | .health == "ok"' doctor.json
      - name: Test
        if: ${{ !cancelled() }}
        run: go test -timeout 30m ./...
      - name: Test the fleet's module
        if: ${{ !cancelled() }}
        run: go test ./...
        working-directory: cmd/gateloop-fleet
