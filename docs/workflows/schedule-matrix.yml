# As schedule.yml, with the clients spread over several runners. There is still one pull request and one issue.
name: Refresh claims

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: refresh-claims

jobs:
  split:
    runs-on: ubuntu-latest
    outputs:
      shards: ${{ steps.split.outputs.shards }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: split
        name: Put the clients in groups of ten
        run: |
          shards="$(jq -c '[keys_unsorted[] | select(startswith("$") | not)] as $ids
            | [range(0; $ids | length; 10) | $ids[.:. + 10] | join(" ")]' data/clients.json)"
          echo "shards=$shards" >>"$GITHUB_OUTPUT"

  check:
    needs: split
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        client: ${{ fromJSON(needs.split.outputs.shards) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/mcp-evidence@v0.2.0
        with:
          mode: shard
          client: ${{ matrix.client }}

  # It runs only if every shard did, so a partial result never closes the issue.
  report:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # the branch of repins
      pull-requests: write
      issues: write
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/mcp-evidence@v0.2.0
        with:
          mode: collect
          after-repin: node scripts/build-cards.js
