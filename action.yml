name: moai-loop
description: Measure the project with its own tools, and fail unless every gate passes.
branding: {icon: check-circle, color: green}

inputs:
  args:
    description: More options for `moai-loop check`, split at white space. Patterns need no quotes.
    default: ""
  working-directory:
    description: The project's folder.
    default: "."
  integrity:
    description: On a pull request, count only what is new, and fail if the gates were weakened.
    default: "true"
  label-prefix:
    description: A label of this prefix and a kind, such as moai-allow:test-changes, sets --allow.
    default: "moai-allow:"

runs:
  using: composite
  steps:
    - name: Install moai-loop
      shell: bash
      env:
        REF: ${{ github.action_ref }}
        RELEASES: ${{ github.action_repository && format('{0}/{1}/releases/download', github.server_url, github.action_repository) || '' }}
      run: |
        "$GITHUB_ACTION_PATH/packaging/install-in-action"
    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # As variables, so that no label is ever read as shell.
      env:
        ARGS: ${{ inputs.args }}
        BASE: ${{ inputs.integrity == 'true' && github.event.pull_request.base.sha || '' }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        PREFIX: ${{ inputs.label-prefix }}
      run: |
        read -r -d '' -a args <<<"$ARGS" || true
        if [[ -n $BASE ]]; then
          # The checkout is usually a merge with the base's tip, which may be newer than the event says.
          read -r first second < <(git cat-file -p HEAD | sed -n '/^$/q; s/^parent //p' | xargs) || true
          if [[ -n $second && $second == "$PULL_REQUEST_HEAD" ]]; then BASE=$first; fi
          args+=(--since "$BASE" --integrity)
          for kind in test-changes suppressions config-changes hollow-code old-failures missing-tests; do
            if grep -qxF -e "\"$PREFIX$kind\"" <(sed 's/^ *//; s/,$//' <<<"$LABELS"); then args+=(--allow "$kind"); fi
          done
        fi
        moai-loop check "${args[@]}"
