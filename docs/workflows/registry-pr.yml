# For the registry: checks the entries and notes that a pull request touches, and fails only on what it introduces.
name: Check claims

on:
  pull_request:
    paths: ["data/**", "research/**", "mcp-evidence/**"]

permissions: {}

concurrency:
  group: claims-${{ github.ref }}
  cancel-in-progress: true

jobs:
  claims:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/mcp-evidence@v0.2.0
        with:
          mode: registry-pr
