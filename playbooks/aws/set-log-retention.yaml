description: Give a retention period to CloudWatch log groups that keep their events for ever
examples: [expire CloudWatch logs after 90 days, cut the cost of log groups]
tags: [aws, cost]
inputs:
  region: {type: string, pattern: "^[a-z0-9-]+$"}
  prefix: {type: string, default: /aws/lambda/}
  days: {type: integer, enum: [7, 14, 30, 60, 90, 180, 365, 731, 3653], default: 90}
steps:
  - id: found
    call: aws.call_aws
    with:
      cli_command: aws logs describe-log-groups --region ${{ inputs.region }} --log-group-name-prefix ${{ quote(inputs.prefix) }}
    retry: 3
  - id: endless
    set: ${{ steps.found.logGroups.filter(g, !has(g.retentionInDays)).map(g, g.logGroupName) }}
  - foreach: ${{ steps.endless }}
    steps:
      - id: expire
        call: aws.call_aws
        with:
          cli_command: aws logs put-retention-policy --region ${{ inputs.region }} --log-group-name ${{ quote(item) }} --retention-in-days ${{ inputs.days }}
        retry: {attempts: 5, when: "error.contains('Throttling')"}
        undo:                           # events that have expired meanwhile stay gone
          call: aws.call_aws
          with:
            cli_command: aws logs delete-retention-policy --region ${{ inputs.region }} --log-group-name ${{ quote(item) }}
outputs:
  changed: ${{ steps.endless }}
