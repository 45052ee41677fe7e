# A tag vX.Y.Z becomes a release. Each target has mcp-evidence-TARGET.tar.gz, with the binary at the archive's root,
# and mcp-evidence-TARGET.tar.gz.sha256. action.yml downloads them by these names.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      RUSTUP_TOOLCHAIN: "1.100"
      CARGO_PROFILE_RELEASE_STRIP: symbols
      TARGET: ${{ matrix.target }}
      BINARY: mcp-evidence${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep -qFx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Build
        if: runner.os != 'Linux'
        run: |
          rustup target add "$TARGET"
          cargo build --locked --release --target "$TARGET" --features git2/vendored-libgit2
      # A binary needs the glibc that it was linked against. This image has 2.28, which is older than the runner's.
      - name: Build for glibc 2.28
        if: runner.os == 'Linux'
        run: |
          docker run --rm -v "$PWD:/src" -v "$(rustc --print sysroot):/rust:ro" -w /src \
            -e TARGET -e CARGO_PROFILE_RELEASE_STRIP almalinux:8 bash -euc '
              dnf install -qy gcc
              PATH="/rust/bin:$PATH" cargo build --locked --release --target "$TARGET" --features git2/vendored-libgit2'
      - name: Pack
        run: |
          archive="mcp-evidence-$TARGET.tar.gz"
          cp "target/$TARGET/release/$BINARY" .
          tar -czf "$archive" "$BINARY" README.md LICENSE-APACHE LICENSE-MIT
          if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi >"$archive.sha256"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: mcp-evidence-*.tar.gz*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./mcp-evidence-*
