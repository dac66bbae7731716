description: Remove the security group rules that open one TCP port to the whole internet
examples: [close SSH to the world, revoke public access to port 3389]
tags: [aws, security]
inputs:
  region: {type: string, pattern: "^[a-z0-9-]+$"}
  port: {type: integer, minimum: 1, maximum: 65535, default: 22}
steps:
  - id: found
    call: aws.call_aws
    with:
      cli_command: aws ec2 describe-security-groups --region ${{ inputs.region }}
    retry: 3
  - id: open
    description: Each public rule that covers the port, without its private ranges
    set: >-
      ${{ steps.found.SecurityGroups.map(g, g.IpPermissions
        .filter(p, p.IpProtocol == '-1' || p.IpProtocol == 'tcp' && p.FromPort <= inputs.port && inputs.port <= p.ToPort)
        .map(p, {'group': g.GroupId, 'rule': {
          'IpProtocol': p.IpProtocol, 'FromPort': p.?FromPort.orValue(-1), 'ToPort': p.?ToPort.orValue(-1),
          'IpRanges': p.?IpRanges.orValue([]).filter(r, r.CidrIp == '0.0.0.0/0'),
          'Ipv6Ranges': p.?Ipv6Ranges.orValue([]).filter(r, r.CidrIpv6 == '::/0')}})
        ).flatten().filter(o, o.rule.IpRanges.size() + o.rule.Ipv6Ranges.size() > 0) }}
  - id: exact
    description: A wider rule may serve something else, so it is only reported
    set: ${{ steps.open.filter(o, o.rule.FromPort == inputs.port && o.rule.ToPort == inputs.port) }}
  - foreach: ${{ steps.exact }}
    steps:
      - id: revoke
        call: aws.call_aws
        with:
          cli_command: aws ec2 revoke-security-group-ingress --region ${{ inputs.region }} --group-id ${{ quote(item.group) }} --ip-permissions ${{ quote(toJson([item.rule])) }}
        expect: result.?UnknownIpPermissions.orValue([]).size() == 0
        undo:
          call: aws.call_aws
          with:
            cli_command: aws ec2 authorize-security-group-ingress --region ${{ inputs.region }} --group-id ${{ quote(item.group) }} --ip-permissions ${{ quote(toJson([item.rule])) }}
outputs:
  closed: ${{ steps.exact.map(o, o.group) }}
  still_open: ${{ steps.open.filter(o, !(o in steps.exact)).map(o, o.group) }}
