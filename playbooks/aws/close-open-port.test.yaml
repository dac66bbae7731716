mocks:
  - call: aws.call_aws
    result:
      SecurityGroups:
        - {GroupId: sg-a, IpPermissions: [{IpProtocol: tcp, FromPort: 22, ToPort: 22, IpRanges: [{CidrIp: 0.0.0.0/0}, {CidrIp: 10.0.0.0/8}]}]}
        - {GroupId: sg-b, IpPermissions: [{IpProtocol: tcp, FromPort: 22, ToPort: 22, Ipv6Ranges: [{CidrIpv6: "::/0"}]}]}
        - {GroupId: sg-wide, IpPermissions: [{IpProtocol: "-1", IpRanges: [{CidrIp: 0.0.0.0/0}]}]}
tests:
  - name: keeps private ranges, and reports wider rules
    inputs: {region: eu-west-1}
    expect:
      outputs: {closed: [sg-a, sg-b], still_open: [sg-wide]}
      check: "!calls.exists(c, c.args.cli_command.contains('10.0.0.0'))"

  - name: reopens the first if the second fails
    inputs: {region: eu-west-1}
    mocks: [{call: aws.call_aws, when: "args.cli_command.contains('sg-b')", error: UnauthorizedOperation}]
    expect:
      status: rolled_back
      check: calls[3].args.cli_command.matches('authorize-.*sg-a')
