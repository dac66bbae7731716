mocks:
  - {call: aws.call_aws, when: &describe "args.cli_command.contains('describe')", times: 2, result: &running {Reservations: [{Instances: [{InstanceType: t3.small, State: {Name: running}}]}]}}
  - {call: aws.call_aws, when: *describe, times: 2, result: &stopped {Reservations: [{Instances: [{InstanceType: t3.small, State: {Name: stopped}}]}]}}
  - {call: aws.call_aws, result: *running}
tests:
  - name: stops, resizes and starts
    inputs: &inputs {region: eu-west-1, instance: i-0a, type: t3.large}
    expect:
      outputs: {was: t3.small}
      check: calls.filter(c, c.effect != 'read').map(c, c.args.cli_command.split(' ')[2]) == ['stop-instances', 'modify-instance-attribute', 'start-instances']

  - name: goes back if it does not start
    inputs: *inputs
    mocks:
      - {call: aws.call_aws, when: *describe, times: 2, result: *running}
      - {call: aws.call_aws, when: *describe, result: *stopped}
    expect:
      status: rolled_back
      check: calls[size(calls) - 2].args.cli_command.contains('Value=t3.small') && calls[size(calls) - 1].args.cli_command.contains('start-instances')

  - name: leaves the right type alone
    inputs: {region: eu-west-1, instance: i-0a, type: t3.small}
    expect: {writes: []}
