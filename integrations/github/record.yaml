# Copy this to .github/workflows/, and put in OWNER, a release, your contexts and a runner that reaches the clusters.
# Each day it records them and renders. If a cluster has moved on, a pull request shows what that does to each app.
# The secret KUBECONFIG needs only read access. PRERENDER_TOKEN must be allowed to push and to open a pull request:
# one that the workflow's own token opens would start no other workflow.
name: Record

on:
  schedule:
  - cron: 17 5 * * *
  workflow_dispatch:

permissions:
  contents: read

concurrency: record

defaults:
  run:
    shell: bash

env:
  PRERENDER_MESSAGE_FORMAT: github
  PRERENDER_FETCH_CHARTS: "true"

jobs:
  record:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: OWNER/prerender/integrations/github/install@v0.2.0
    - name: Record
      id: record
      env:
        CREDENTIALS: ${{ secrets.KUBECONFIG }}
      run: |
        trap 'rm -f "$RUNNER_TEMP/kubeconfig"' EXIT
        (umask 077 && printenv CREDENTIALS >"$RUNNER_TEMP/kubeconfig")
        record=(prerender fleet record --kubeconfig "$RUNNER_TEMP/kubeconfig" --context eu1=prod-eu --context us1=prod-us)
        # --verify doesn't mind a namespace that no app uses, so one of those makes no pull request.
        "${record[@]}" --verify 2>/dev/null || "${record[@]}"
    - run: prerender fleet render
    # If the render fails, the pull request has only the recordings, and its own check shows the fault.
    - name: Open a pull request
      if: ${{ !cancelled() && steps.record.outcome == 'success' }}
      env:
        GH_TOKEN: ${{ secrets.PRERENDER_TOKEN }}
        BRANCH: prerender/record
      run: |
        git add --all
        open=$(gh pr list --head "$BRANCH" --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[].number')
        if git diff --cached --quiet; then
          [[ -z $open ]] || gh pr close "$open" --comment 'The clusters match their recordings again.'
          exit
        fi
        git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
          commit --quiet --message 'Record the clusters'
        gh auth setup-git
        git push --force origin "HEAD:refs/heads/$BRANCH"
        [[ -n $open ]] || gh pr create --head "$BRANCH" --title 'Record the clusters' --body 'The clusters no longer match their recordings.'
