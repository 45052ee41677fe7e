#!/usr/bin/env bash
# Joins the work lists in $RESULTS into annotations, the job summary, and one comment or issue.
set -euo pipefail

options=(--format github)
if [ "$COMMENT" = true ]; then
  options+=(--comment)
fi
if [ -n "$INTO" ]; then
  options+=("--pull-request=$BRANCH" "--into=$INTO")
fi

status=0
"$BINARY" publish "${options[@]}" "$RESULTS"/*.json || status=$?
# On a schedule the tracking issue is the signal, and a run that has work to report has succeeded.
if [[ "$status" = 1 && "$MODE" != *-pr && "$COMMENT" = true ]]; then
  status=0
fi
exit "$status"
