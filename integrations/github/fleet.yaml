# Copy this to .github/workflows/, and put in OWNER and a release. On a pull request it keeps one comment with what
# changes where, marks what a cluster would refuse on its author's line, and checks that the rendered folder is current.
name: Fleet

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: fleet-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  fleet:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    # If the apps read submodules or files in Git LFS, add `submodules: true` or `lfs: true`.
    - uses: actions/checkout@v5
      with:
        fetch-depth: 2
        persist-credentials: false
    # The runner has kustomize and Helm. Pin them as well, or an update there could change the output.
    - uses: OWNER/prerender@v0.2.0
      with:
        arguments: --fetch-charts
        verify: true
