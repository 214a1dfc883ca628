# Builds the packages and the image for a version tag, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
      - run: .ci/package
      - name: Start the binary from the archive
        run: |
          tar -xzf target/packages/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          "$RUNNER_TEMP/crewline" --version
      - uses: actions/upload-artifact@v4
        with:
          name: crewline-${{ matrix.runner }}
          path: target/packages/*

  image:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag crewline .
      - run: docker save crewline | gzip >crewline-image.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: crewline-image-${{ matrix.runner }}
          path: crewline-image.tar.gz
