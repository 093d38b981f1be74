name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Tests and lint
            command: .ci/run
          - name: Packages
            command: tests/package/run
          - name: Sanitizers
            command: scripts/setup && cmake --preset sanitizers && cmake --build --preset sanitizers && ctest --preset sanitizers
          - name: ThreadSanitizer
            command: scripts/setup && cmake --preset threads && cmake --build --preset threads && ctest --preset threads
          - name: Fuzzers
            command: tests/fuzz/run 120
    steps:
      # Without git, the checkout would be a plain folder, and the scripts list files with it.
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.command }}
