# Copy this to .github/workflows/, and set FLAGS. On a pull request it keeps one comment with what Flux will change.
name: Flux

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: flux-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  PRERENDER_MESSAGE_FORMAT: github
  FLAGS: --flux clusters/prod --fetch-charts

jobs:
  flux:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    # This is the pull request merged into its target, so the first parent is what it will change.
    # If Flux reads submodules or files in Git LFS, add `submodules: true` or `lfs: true`.
    - uses: actions/checkout@v5
      with:
        fetch-depth: 2
        persist-credentials: false
    # The runner has kustomize and Helm. Pin them as well, or an update there could change the output.
    - name: Install prerender
      id: install
      env:
        # A repository variable, with the address of a release's archive for x86_64-unknown-linux-musl.
        ARCHIVE: ${{ vars.PRERENDER_ARCHIVE }}
      run: |
        mkdir "$RUNNER_TEMP/bin"
        curl --fail --silent --show-error --location "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP/bin" prerender
        echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
    - name: Compare with the target branch
      # Exit 3 means that something changes or can't be seen.
      # The report stays out of the log, where a value could pass for a command.
      run: |
        read -ra flags <<< "$FLAGS"
        prerender fleet diff "${flags[@]}" --quiet --base HEAD^1 --output markdown > "$RUNNER_TEMP/diff.md" || [[ $? == 3 ]]
        cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"
    - name: Post the changes
      # A fork's token can't comment. Its report is in the job's summary.
      if: github.event.pull_request.head.repo.full_name == github.repository
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/diff.md"
