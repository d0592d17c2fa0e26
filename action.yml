name: prerender
description: Shows on a pull request what changes on which cluster, and fails on what a cluster would refuse
branding: {icon: git-pull-request, color: blue}

inputs:
  version:
    description: The release to install, such as v0.2.0. The default is the tag by which this action is used
    default: ""
  sha256:
    description: The digest of that release's archive for this runner. The default is the one that the release lists
    default: ""
  arguments:
    description: Those that all `prerender fleet` commands take, such as `--flux clusters/prod`. They are split at white space
    default: ""
  base:
    description: The revision to compare with. A pull request is checked out as a merge, whose first parent is its target
    default: HEAD^1
  verify:
    description: Whether to fail if the rendered folder is out of date
    default: "false"
  comment:
    description: Tells this comment from those of other runs on the pull request. Empty posts none
    default: fleet
  token:
    description: For downloading the release and for commenting
    default: ${{ github.token }}

runs:
  using: composite
  steps:
  - name: Install prerender
    shell: bash
    env:
      GH_TOKEN: ${{ inputs.token }}
      RELEASES: ${{ github.action_repository }}
      VERSION: ${{ inputs.version || github.action_ref }}
      SHA256: ${{ inputs.sha256 }}
    run: '"$GITHUB_ACTION_PATH/integrations/github/scripts/install"'
  # This step builds the pull request's charts, so it gets no token.
  - name: Compare and check
    shell: bash
    env:
      ARGUMENTS: ${{ inputs.arguments }}
      BASE: ${{ inputs.base }}
      VERIFY: ${{ inputs.verify }}
    run: '"$GITHUB_ACTION_PATH/integrations/github/scripts/review"'
  # A fork's token can't comment. Its report is in the job's summary.
  - name: Comment
    if: ${{ !cancelled() && inputs.comment != '' && github.event.pull_request.head.repo.full_name == github.repository }}
    shell: bash
    env:
      GH_TOKEN: ${{ inputs.token }}
      KEY: ${{ inputs.comment }}
      NUMBER: ${{ github.event.pull_request.number }}
    run: '"$GITHUB_ACTION_PATH/integrations/github/scripts/comment"'
