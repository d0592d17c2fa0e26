# The linters and all tests. Those of the public data, which isn't in this repository, say that they were skipped.
name: Test

on: [push, pull_request]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        suite: [quick, end-to-end]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
    - name: Install the toolchain that Cargo.toml names
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component rustfmt,clippy --no-self-update
        rustup default "$version"
    # The runner's conda installs the pinned programs.
    - run: tools/install
    # With CI set, a test that lacks its data fails where it would be skipped.
    - if: matrix.suite == 'quick'
      run: tools/lint && env -u CI cargo test --locked
    - if: matrix.suite == 'end-to-end'
      run: tools/build-static
    # As root, for the tests that make network namespaces or run as the sidecar's user.
    - if: matrix.suite == 'end-to-end'
      run: sudo env "PATH=$PATH" "HOME=$HOME" "TEST_BINARY=$PWD/dist/prerender" tools/e2e
