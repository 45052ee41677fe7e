#!/usr/bin/env bash
# Checks the inputs, and names the directories and cache keys that the later steps use.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 2
}
compute_digest() { git hash-object --stdin | cut -c1-16; }

read -rd '' -a clients <<<"$CLIENT" || true
repins=false
case "$MODE" in
  schedule | collect) repins=true ;;
  registry-pr | shard) ;;
  client-pr) [ "${#clients[@]}" = 1 ] || fail "client-pr needs one id in the client input" ;;
  *) fail "mode must be registry-pr, client-pr, schedule, shard or collect" ;;
esac

home="$RUNNER_TEMP/mcp-evidence"
mkdir -p "$home/cache"
{
  echo "home=$home"
  echo "results=$(mktemp -d "$home/results.XXXXXX")"
  echo "binary=${BINARY:-$home/bin/mcp-evidence}"
  echo "build=$(cd "$GITHUB_ACTION_PATH" && find Cargo.* build.rs src queries registry -type f | sort | git hash-object --stdin-paths | compute_digest)"
  echo "clients=$(compute_digest <<<"$CLIENT")"
  echo "repins=$repins"
} >>"$GITHUB_OUTPUT"
