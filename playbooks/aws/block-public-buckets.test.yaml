mocks:
  - {call: aws.call_aws, when: "args.cli_command.contains('list-buckets')", result: {Buckets: [{Name: logs}, {Name: safe}, {Name: site}]}}
  - {call: aws.call_aws, when: &logs "args.cli_command.matches('get-.*logs')", times: 2, error: &none An error occurred (NoSuchPublicAccessBlockConfiguration)}
  - call: aws.call_aws
    result:
      PublicAccessBlockConfiguration: {BlockPublicAcls: true, IgnorePublicAcls: true, BlockPublicPolicy: true, RestrictPublicBuckets: true}
tests:
  - name: blocks only what is open and not excepted
    inputs: {except: [site]}
    expect:
      outputs: {blocked: [logs]}
      check: "!calls.exists(c, c.args.cli_command.contains('site'))"

  - name: puts the old settings back if the block does not hold
    mocks: [{call: aws.call_aws, when: *logs, error: *none}]
    expect: {status: rolled_back, writes: [aws.call_aws, aws.call_aws]}

  - name: does not take a denial for an open bucket
    mocks: [{call: aws.call_aws, when: *logs, error: AccessDenied}]
    expect: {status: failed, error: AccessDenied, writes: []}
