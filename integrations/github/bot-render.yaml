# Copy this to .github/workflows/, and put in OWNER and a release. A bot that bumps a version doesn't render, so this
# commits the render to its pull request. The secret PRERENDER_TOKEN must be allowed to push: a push with the workflow's
# own token would start no other workflow. For Dependabot, add it to Dependabot's secrets. For Renovate, add the
# commit's address to `gitIgnoredAuthors`, or it will stop updating the pull request.
name: Render for bots

on: pull_request

permissions:
  contents: read

concurrency:
  group: bot-render-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  bot-render:
    if: >-
      contains(fromJSON('["renovate[bot]", "dependabot[bot]"]'), github.event.pull_request.user.login) &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v5
      with:
        ref: ${{ github.event.pull_request.head.sha }}
        persist-credentials: false
    - uses: OWNER/prerender/integrations/github/install@v0.2.0
    - run: prerender fleet render --fetch-charts --message-format github
    - name: Commit the render
      env:
        GH_TOKEN: ${{ secrets.PRERENDER_TOKEN }}
        BRANCH: ${{ github.event.pull_request.head.ref }}
      run: |
        git add --all
        git diff --cached --quiet && exit
        git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
          commit --quiet --message 'Render the fleet [dependabot skip]'
        gh auth setup-git
        git push origin "HEAD:refs/heads/$BRANCH"
