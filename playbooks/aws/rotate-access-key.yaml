description: Give an IAM user a new access key, store it in Secrets Manager, and later deactivate the old one
examples: [rotate the access key of deploy-bot, replace a leaked IAM key]
tags: [aws, security]
inputs:
  region: {type: string, pattern: "^[a-z0-9-]+$"}
  user: {type: string}
  secret: {type: string, description: "An existing secret, whose whole value becomes {AccessKeyId, SecretAccessKey}"}
  grace: {type: string, pattern: "^[0-9]+[smhd]$", default: 1h, description: How long both keys work}
lock: {key: "iam-${{ inputs.user }}"}
steps:
  - id: keys
    call: aws.call_aws
    with: &keys
      cli_command: aws iam list-access-keys --user-name ${{ quote(inputs.user) }}
    retry: 3
  - check: steps.keys.AccessKeyMetadata.size() == 1
    message: ${{ inputs.user }} must have exactly one key; delete the inactive one of the last rotation first
  - id: old
    set: ${{ steps.keys.AccessKeyMetadata[0].AccessKeyId }}
  - id: secret
    call: aws.call_aws
    with:
      cli_command: aws secretsmanager describe-secret --region ${{ inputs.region }} --secret-id ${{ quote(inputs.secret) }}
    retry: 3
  - id: version
    set: ${{ cel.bind(stages, steps.secret.VersionIdsToStages, stages.filter(id, 'AWSCURRENT' in stages[id])[0]) }}
  - id: create
    call: aws.call_aws
    with:
      cli_command: aws iam create-access-key --user-name ${{ quote(inputs.user) }}
    sensitive: true
    undo:
      call: aws.call_aws
      with:
        cli_command: aws iam update-access-key --user-name ${{ quote(inputs.user) }} --access-key-id ${{ quote(result.AccessKey.AccessKeyId) }} --status Inactive
  - id: store
    call: aws.call_aws
    with:
      cli_command: >-
        aws secretsmanager put-secret-value --region ${{ inputs.region }} --secret-id ${{ quote(inputs.secret) }} --secret-string
        ${{ quote(toJson({'AccessKeyId': steps.create.AccessKey.AccessKeyId, 'SecretAccessKey': steps.create.AccessKey.SecretAccessKey})) }}
    undo:
      call: aws.call_aws
      with:
        cli_command: >-
          aws secretsmanager update-secret-version-stage --region ${{ inputs.region }} --secret-id ${{ quote(inputs.secret) }}
          --version-stage AWSCURRENT --move-to-version-id ${{ quote(steps.version) }} --remove-from-version-id ${{ quote(result.VersionId) }}
  - wait: ${{ inputs.grace }}
  - id: deactivate
    call: aws.call_aws
    with:
      cli_command: aws iam update-access-key --user-name ${{ quote(inputs.user) }} --access-key-id ${{ quote(steps.old) }} --status Inactive
    verify:
      call: aws.call_aws
      with: *keys
      expect: result.AccessKeyMetadata.exists(k, k.AccessKeyId == steps.old && k.Status == 'Inactive')
      within: 1m
    undo:
      call: aws.call_aws
      with:
        cli_command: aws iam update-access-key --user-name ${{ quote(inputs.user) }} --access-key-id ${{ quote(steps.old) }} --status Active
outputs:
  deactivated: ${{ steps.old }}
