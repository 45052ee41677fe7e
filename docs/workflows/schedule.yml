# For the registry: proposes the safe repins in a pull request, and keeps the rest in one tracking issue.
name: Refresh claims

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: refresh-claims

jobs:
  refresh:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # the branch of repins
      pull-requests: write
      issues: write
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/mcp-evidence@v0.2.0
        with:
          mode: schedule
          after-repin: node scripts/build-cards.js
