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
      run: |
        if ! command -v moai-loop >/dev/null; then
          # Away from the project, whose rust-toolchain.toml is not meant for this build.
          cd "$GITHUB_ACTION_PATH"
          cargo install --locked --path . --root "$RUNNER_TEMP/moai-loop" \
            --target-dir "$RUNNER_TEMP/moai-loop/build"
          echo "$RUNNER_TEMP/moai-loop/bin" >>"$GITHUB_PATH"
        fi
    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # As variables, so that no label is ever read as shell.
      env:
        ARGS: ${{ inputs.args }}
        BASE: ${{ inputs.integrity == 'true' && github.event.pull_request.base.sha || '' }}
        LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        PREFIX: ${{ inputs.label-prefix }}
      run: |
        read -r -d '' -a args <<<"$ARGS" || true
        if [[ -n $BASE ]]; then
          args+=(--since "$BASE" --integrity)
          for kind in test-changes suppressions config-changes hollow-code old-failures; do
            if grep -qxF -e "\"$PREFIX$kind\"" <(sed 's/^ *//; s/,$//' <<<"$LABELS"); then args+=(--allow "$kind"); fi
          done
        fi
        moai-loop check "${args[@]}"
