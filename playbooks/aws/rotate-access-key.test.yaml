mocks:
  - {call: aws.call_aws, when: &list "args.cli_command.contains('list-')", times: 2, result: &active {AccessKeyMetadata: [{AccessKeyId: OLD, Status: Active}]}}
  - {call: aws.call_aws, when: *list, result: {AccessKeyMetadata: [{AccessKeyId: OLD, Status: Inactive}]}}
  - {call: aws.call_aws, when: "args.cli_command.contains('describe-')", result: {VersionIdsToStages: {v0: [AWSPREVIOUS], v1: [AWSCURRENT]}}}
  - {call: aws.call_aws, when: "args.cli_command.contains('create-')", result: {AccessKey: {AccessKeyId: NEW, SecretAccessKey: made-up}}}
  - {call: aws.call_aws, result: {VersionId: v2}}
tests:
  - name: keeps both keys working for the grace period
    inputs: &inputs {region: eu-west-1, user: bot, secret: bot-key}
    decisions: [approve]
    expect:
      outputs: {deactivated: OLD}
      check: elapsed == duration('1h')

  - name: goes back to the old key and the old version
    inputs: *inputs
    mocks: [{call: aws.call_aws, when: *list, result: *active}]
    decisions: [approve]
    expect:
      status: rolled_back
      check: calls.exists(c, c.args.cli_command.matches('--move-to-version-id .?v1')) && calls[size(calls) - 1].args.cli_command.matches('NEW.* Inactive')

  - name: wants room for a second key
    inputs: *inputs
    mocks: [{call: aws.call_aws, result: {AccessKeyMetadata: [{}, {}]}}]
    expect: {status: failed, error: exactly one key, writes: []}
