# Include this in .gitlab-ci.yml, and put in an image. On a merge request it keeps one note with what changes where,
# and fails on what a cluster would refuse or on a rendered folder that is out of date. It takes these CI variables:
#   PRERENDER_ARCHIVE  the address of a release's archive for Linux
#   PRERENDER_SHA256   its digest, from that release's SHA256SUMS
#   NOTE_TOKEN         a project access token with the scope `api`. Without it, the report is only an artifact
fleet:
  # It needs bash, git, curl and jq, and kustomize and Helm if the apps do.
  image: IMAGE
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    PRERENDER_FETCH_CHARTS: "true"
  script:
  - |
    folder=$(mktemp -d)
    curl --fail --silent --show-error --location --output "$folder/archive" "$PRERENDER_ARCHIVE"
    echo "$PRERENDER_SHA256  $folder/archive" | sha256sum -c
    tar -xzf "$folder/archive" -C "$folder" prerender
    export PATH="$folder:$PATH"
  - |
    # A pipeline for merged results has the target's newest commit too. Exit 3 means that something changes.
    base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA} faults=
    prerender fleet diff --base "$base" --output markdown >"$folder/report" || [ $? = 3 ] || faults+=' "fleet diff"'
    prerender fleet check || faults+=' "fleet check"'
    prerender fleet render --verify || faults+=' "fleet render --verify"'
    marker='<!-- prerender: fleet -->'
    { printf '%s\n' "$marker" "${faults:+> ❌ The log of the job says why these fail:$faults}" "" && cat "$folder/report"; } >prerender-report.md
  - |
    api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $NOTE_TOKEN" "$CI_API_V4_URL/$1" "${@:2}"; }
    notes=projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
    if [ -n "${NOTE_TOKEN:-}" ]; then
      id=$(api "$notes?sort=asc&per_page=100" | jq --arg marker "$marker" --argjson me "$(api user | jq .id)" \
        'map(select(.author.id == $me and (.body | startswith($marker)))) | first.id // empty')
      if [ -n "$id" ]; then method=PUT; else method=POST; fi
      api "$notes${id:+/$id}" --request "$method" --data-urlencode body@prerender-report.md >/dev/null
    fi
  - '[ -z "$faults" ]'
  artifacts:
    when: always
    expose_as: report
    paths: [prerender-report.md]
