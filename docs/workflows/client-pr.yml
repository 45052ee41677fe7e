# For a client: says which of the registry's claims about it a pull request makes stale.
name: Check canimcp claims

on: pull_request

permissions: {}

concurrency:
  group: claims-${{ github.ref }}
  cancel-in-progress: true

jobs:
  claims:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          repository: olaservo/canimcp
          path: .canimcp
          persist-credentials: false
      - uses: OWNER/mcp-evidence@v0.2.0
        with:
          mode: client-pr
          registry: .canimcp
          client: YOUR-CLIENT-ID
