name: Install prerender
description: Puts a release of prerender on PATH, once its digest is checked

inputs:
  version:
    description: The release to install, such as v0.2.0. The default is the tag by which this action is used
    default: ""
  sha256:
    description: The digest of that release's archive for this runner. The default is the one that the release lists
    default: ""
  token:
    description: For downloading the release
    default: ${{ github.token }}

runs:
  using: composite
  steps:
  - shell: bash
    env:
      GH_TOKEN: ${{ inputs.token }}
      RELEASES: ${{ github.action_repository }}
      VERSION: ${{ inputs.version || github.action_ref }}
      SHA256: ${{ inputs.sha256 }}
    run: '"$GITHUB_ACTION_PATH/../scripts/install"'
