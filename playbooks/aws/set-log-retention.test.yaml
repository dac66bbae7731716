mocks:
  - {call: aws.call_aws, result: {logGroups: [{logGroupName: a}, {logGroupName: b}, {logGroupName: c, retentionInDays: 3653}]}}
tests:
  - name: needs an approver, and leaves a chosen period alone
    inputs: {region: eu-west-1}
    decisions: [approve]
    expect: {outputs: {changed: [a, b]}}

  - name: lifts the first period if the second fails
    inputs: {region: eu-west-1}
    mocks: [{call: aws.call_aws, when: "args.cli_command.matches('-name .?b')", error: AccessDenied}]
    decisions: [approve]
    expect: {status: rolled_back}
