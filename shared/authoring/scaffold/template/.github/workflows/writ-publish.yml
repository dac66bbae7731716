# Publishes the workspace on a merge. It does nothing until the repository variables
# WRIT_ENV, WRIT_PUBLISH_ROLE (the ARN of the stack's publishing role) and AWS_REGION are set.
name: Publish
on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: writ-publish

jobs:
  publish:
    if: vars.WRIT_PUBLISH_ROLE != ''
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      id-token: write
    env:
      WRIT_ENV: ${{ vars.WRIT_ENV }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install-writ
        with:
          repository: ${{ vars.WRIT_SOURCE }}
          ref: ${{ vars.WRIT_REF }}
          token: ${{ secrets.WRIT_SOURCE_TOKEN || github.token }}
      - name: Test
        run: writ --env "$WRIT_ENV" test --requests skip
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.WRIT_PUBLISH_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Publish
        env:
          WRIT_URL: ${{ vars.WRIT_URL }} # needed unless the environment's file has a url
        run: |
          writ --env "$WRIT_ENV" login --iam
          writ --env "$WRIT_ENV" publish
