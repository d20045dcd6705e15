name: gate
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
permissions:
  contents: read
  security-events: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Set up your toolchain and install your dependencies here.
      - id: gateloop
        uses: OWNER/gateloop@main # where you keep Gateloop; pin it to a commit
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: ${{ steps.gateloop.outputs.sarif }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: gateloop-record
          path: ${{ steps.gateloop.outputs.record }}
          include-hidden-files: true
