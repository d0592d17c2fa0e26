# The linters and the tests that need no cluster. Tests of the public data, which isn't in this repository, say that
# they were skipped.
name: Test

on: [push, pull_request]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
    - uses: actions/checkout@v5
    - name: Install the toolchain that Cargo.toml names
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component rustfmt,clippy --no-self-update
        rustup default "$version"
    # The runner's conda installs the pinned linters.
    - run: tools/lint
    # With CI set, a test that lacks its data fails where it would be skipped.
    - run: env -u CI cargo test --locked
