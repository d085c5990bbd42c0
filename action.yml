name: jobgate
description: Lints machine-learning training jobs, and puts each finding on its line of the pull request.
branding: {icon: shield, color: blue}
inputs:
  paths:
    description: Files and folders to lint, one on each line.
    default: .
  policy:
    description: A policy file or folder.
  namespace:
    description: The namespace of jobs that name none.
  args:
    description: More arguments for `jobgate lint`, one on each line.
runs:
  using: composite
  steps:
    - shell: bash
      # Inputs reach the script as variables, so that none is read as a command.
      env:
        REPOSITORY: ${{ github.server_url }}/${{ github.action_repository || github.repository }}
        PATHS: ${{ inputs.paths }}
        POLICY: ${{ inputs.policy }}
        NAMESPACE: ${{ inputs.namespace }}
        ARGS: ${{ inputs.args }}
      run: |
        jobgate=$("$GITHUB_ACTION_PATH/release/fetch.sh" "$REPOSITORY")
        dirname "$jobgate" >>"$GITHUB_PATH"
        mapfile -t paths < <(grep . <<<"$PATHS")
        mapfile -t args < <(grep . <<<"$ARGS")
        "$jobgate" lint --output=github ${POLICY:+"--policy=$POLICY"} ${NAMESPACE:+"--namespace=$NAMESPACE"} \
          "${args[@]}" -- "${paths[@]}"
