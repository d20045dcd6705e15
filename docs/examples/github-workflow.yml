name: gate
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
permissions:
  contents: read
  # These two are for upload-sarif.
  actions: read
  security-events: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Set up your toolchain and install your dependencies here.
      - id: gateloop
        uses: OWNER/gateloop@main # where you keep Gateloop; pin it to a commit
      # A private repository takes SARIF only with GitHub Code Security. If you have that, drop the last condition.
      - if: ${{ !cancelled() && steps.gateloop.outputs.sarif && !github.event.repository.private }}
        continue-on-error: true # the gate's verdict is the step above
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.gateloop.outputs.sarif }}
      - if: ${{ !cancelled() && steps.gateloop.outputs.record }}
        uses: actions/upload-artifact@v4
        with:
          name: gateloop-record
          path: ${{ steps.gateloop.outputs.record }}
          include-hidden-files: true
