# Copy this to .github/workflows/, and put in OWNER, a release and your arguments. On a pull request it keeps one
# comment with what Flux will change, and marks what the cluster would refuse on its author's line.
name: Flux

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: flux-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  flux:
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
        arguments: --flux clusters/prod --fetch-charts
        comment: flux
