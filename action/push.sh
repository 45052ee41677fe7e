#!/usr/bin/env bash
# Commits the repins in $RESULTS, and force-pushes them to $BRANCH with the checkout's own credentials.
set -euo pipefail

cd "$REGISTRY"
into="$(git symbolic-ref --quiet --short HEAD || echo "$GITHUB_REF_NAME")"
if [ "$BRANCH" = "$into" ]; then
  echo "::error::the branch input must not be the branch that is checked out"
  exit 2
fi

# The patches are joined in an index of their own, so that one that clashes costs only itself.
top="$(git rev-parse --show-toplevel)"
tree="$(git rev-parse 'HEAD^{tree}')"
run_git_with_index() { GIT_INDEX_FILE="$RESULTS/index" git -C "$top" "$@"; }
for patch in "$RESULTS"/*.patch; do
  [ -s "$patch" ] || continue
  run_git_with_index read-tree "$tree"
  if run_git_with_index apply --cached --3way --whitespace=nowarn "$patch" 2>/dev/null; then
    tree="$(run_git_with_index write-tree)"
  else
    echo "::warning::the repins of one shard clash with another's, and wait for the next run"
  fi
done
if [ "$tree" = "$(git rev-parse 'HEAD^{tree}')" ]; then
  exit 0
fi

git restore --source "$tree" --worktree -- .
bash -euo pipefail -c "$AFTER_REPIN"
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
  commit --quiet --all --message 'Repin fresh citations'
git push --quiet --force origin "HEAD:refs/heads/$BRANCH"
echo "into=$into" >>"$GITHUB_OUTPUT"
