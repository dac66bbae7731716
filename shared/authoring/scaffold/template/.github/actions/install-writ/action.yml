name: Install Writ
description: Builds the writ command from its source, and puts it on the path
inputs:
  repository:
    description: OWNER/NAME of the repository that holds Writ's source
    required: true
  ref:
    description: The tag or commit to build
    required: true
  token:
    description: A token that can read that repository
    required: true
runs:
  using: composite
  steps:
    - if: inputs.repository == '' || inputs.ref == ''
      shell: bash
      run: |
        echo "::error::Set the repository variables WRIT_SOURCE (OWNER/NAME of Writ's source) and WRIT_REF (a tag or commit)."
        exit 1
    - uses: actions/checkout@v5
      with:
        repository: ${{ inputs.repository }}
        ref: ${{ inputs.ref }}
        token: ${{ inputs.token }}
        path: .writ-source
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: .writ-source/go.mod
        cache-dependency-path: .writ-source/go.sum
    - shell: bash
      run: |
        go build -C .writ-source -o "$RUNNER_TEMP/bin/writ" ./cmd/writ
        echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
