#!/usr/bin/env bash
# Runs the checks of $MODE, and leaves their work lists and repins in $RESULTS. It fails only if a check cannot start.
# shellcheck disable=SC2153
set -euo pipefail

# Foreign code and prose go to the log, where they must not pass for workflow commands.
resume="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
echo "::stop-commands::$resume"
trap 'echo "::$resume::"' EXIT
exec 2>&1

read -rd '' -a clients <<<"$CLIENT" || true
scope=(--registry "$REGISTRY")
for client in ${clients[@]+"${clients[@]}"}; do
  scope+=("--client=$client")
done

run_check() {
  local list="$RESULTS/$NAME-$1.json"
  "$BINARY" "$@" "${scope[@]}" --save-list "$list" || [ -s "$list" ]
}

find_merge_base() {
  git -C "$1" merge-base HEAD "origin/$BASE" || {
    echo "cannot find where this pull request left '$BASE'; check out with fetch-depth: 0" >&2
    return 2
  }
}

case "$MODE" in
  registry-pr)
    base="$(find_merge_base "$REGISTRY")"
    run_check verify --changed-since "$base"
    # If the file of entries does not parse, verify has said so.
    run_check stale --changed-since "$base" || grep -q '"malformed-file"' "$RESULTS/$NAME-verify.json"
    ;;
  client-pr)
    base="$(find_merge_base "$CLIENT_PATH")"
    run_check stale --repo "${clients[0]}=$CLIENT_PATH" --head HEAD --base "$base"
    ;;
  schedule | shard)
    run_check stale
    # What stops a repin is on the work list already.
    "$BINARY" repin "${scope[@]}" --write || true
    git -C "$REGISTRY" diff --binary --no-ext-diff --no-color -- data research >"$RESULTS/$NAME.patch"
    ;;
esac
