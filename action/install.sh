#!/usr/bin/env bash
# Puts the binary at $BINARY, unless the cache did. A release is downloaded, and any other revision is built.
set -euo pipefail

bin="$(dirname "$BINARY")"
if [ -x "$BINARY" ]; then
  exit 0
fi
case "$RUNNER_OS-$RUNNER_ARCH" in
  Linux-X64) target=x86_64-unknown-linux-gnu ;;
  Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
  macOS-X64) target=x86_64-apple-darwin ;;
  macOS-ARM64) target=aarch64-apple-darwin ;;
  Windows-X64) target=x86_64-pc-windows-msvc ;;
  *) target= ;;
esac
if [[ -z "$target" || ! "$REF" =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
  exec cargo install --locked --force --path "$GITHUB_ACTION_PATH" --root "$(dirname "$bin")"
fi

archive="mcp-evidence-$target.tar.gz"
mkdir -p "$bin"
cd "$bin"
# Releases are on github.com. On an enterprise server, anyone could own a repository of the same name.
for file in "$archive" "$archive.sha256"; do
  curl --fail --silent --show-error --location --retry 3 --output "$file" \
    "https://github.com/$REPOSITORY/releases/download/$REF/$file"
done
if command -v sha256sum >/dev/null; then sha256sum -c "$archive.sha256"; else shasum -a 256 -c "$archive.sha256"; fi
tar -xzf "$archive"
rm "$archive" "$archive.sha256"
