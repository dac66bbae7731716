# Checks and tests a pull request, and says what it changes. It has no access to any deployment.
name: Check
on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      WRIT_ENV: ${{ vars.WRIT_ENV || 'local' }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, and the branch that it merges into
          persist-credentials: false
      - uses: ./.github/actions/install-writ
        with:
          repository: ${{ vars.WRIT_SOURCE }}
          ref: ${{ vars.WRIT_REF }}
          token: ${{ secrets.WRIT_SOURCE_TOKEN || github.token }}
      - name: Check, and say what changes
        shell: bash
        run: writ check --base HEAD^1 | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Test
        run: writ test --requests skip
