name: tfmoved
description: Check that a pull request destroys nothing by changing Terraform or OpenTofu addresses
branding:
  icon: shuffle
  color: purple
inputs:
  command:
    description: verify, lint, or envs to feed a matrix
    default: verify
  directory:
    description: The root module, or for lint any folder. Without this and `args`, every environment that the pull request reaches
    default: ""
  args:
    description: More arguments for tfmoved. Quotes group words, and nothing is expanded
    default: ""
  comment:
    description: Whether to keep the report in a pull request comment, true or false
    default: "true"
  token:
    description: For the comment. It needs the permission pull-requests, write
    default: ${{ github.token }}
  version:
    description: The release to install, such as v1.2.3. By default that of the action itself
    default: ""
  sha256:
    description: The checksum that the archive must have. By default that in the release's SHA256SUMS
    default: ""
  releases:
    description: The URL that holds a folder for each release. By default that of the action's repository
    default: ""
outputs:
  status:
    description: 0 if it is safe, 1 if tfmoved could not run, 2 if something needs a person
    value: ${{ steps.tfmoved.outputs.status }}
  report:
    description: The path of the report, in Markdown, or for envs in JSON
    value: ${{ steps.tfmoved.outputs.report }}
  directories:
    description: For envs, the folders of the environments as a JSON list
    value: ${{ steps.tfmoved.outputs.directories }}
runs:
  using: composite
  steps:
    - id: tfmoved
      shell: bash
      # Inputs travel in the environment, so that none can become part of a command.
      run: |
        "$(command -v python3 || command -v python)" "$GITHUB_ACTION_PATH/.github/action.py"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_MATRIX: ${{ toJSON(matrix) }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_RELEASES: ${{ inputs.releases || format('{0}/{1}/releases/download', github.server_url, github.action_repository || github.repository) }}
