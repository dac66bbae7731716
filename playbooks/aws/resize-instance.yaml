description: Change an EC2 instance's type, stopping it meanwhile, and go back if it does not start
examples: [change the instance type of i-0abc to m7i.large, resize an EC2 instance]
tags: [aws]
inputs:
  region: {type: string, pattern: "^[a-z0-9-]+$"}
  instance: {type: string, pattern: "^i-[0-9a-f]+$"}
  type: {type: string, pattern: '^[a-z0-9-]+\.[a-z0-9-]+$'}
lock: {key: "${{ inputs.instance }}"}
steps:
  - id: found
    call: aws.call_aws
    with: &describe
      cli_command: aws ec2 describe-instances --region ${{ inputs.region }} --instance-ids ${{ inputs.instance }}
    retry: 3
  - id: was
    set: ${{ steps.found.Reservations[0].Instances[0] }}
  - if: steps.was.InstanceType == inputs.type
    return: {was: "${{ inputs.type }}"}
  - check: steps.was.State.Name in ['running', 'stopped'] && !has(steps.was.InstanceLifecycle)
    message: Only an on-demand instance that is running or stopped can be resized
  - id: stop
    if: steps.was.State.Name == 'running'
    call: aws.call_aws
    with:
      cli_command: aws ec2 stop-instances --region ${{ inputs.region }} --instance-ids ${{ inputs.instance }}
    verify:
      call: aws.call_aws
      with: *describe
      expect: result.Reservations[0].Instances[0].State.Name == 'stopped'
      within: 10m
    undo:
      call: aws.call_aws
      with: &start
        cli_command: aws ec2 start-instances --region ${{ inputs.region }} --instance-ids ${{ inputs.instance }}
  - id: resize
    call: aws.call_aws
    with:
      cli_command: aws ec2 modify-instance-attribute --region ${{ inputs.region }} --instance-id ${{ inputs.instance }} --instance-type Value=${{ inputs.type }}
    undo:
      call: aws.call_aws
      with:
        cli_command: aws ec2 modify-instance-attribute --region ${{ inputs.region }} --instance-id ${{ inputs.instance }} --instance-type ${{ quote('Value=' + steps.was.InstanceType) }}
      retry: {attempts: 12, delay: 5s, when: "error.contains('IncorrectInstanceState')"}   # while it is still stopping
  - id: start
    if: steps.was.State.Name == 'running'
    call: aws.call_aws
    with: *start
    verify:
      call: aws.call_aws
      with: *describe
      expect: result.Reservations[0].Instances[0].State.Name == 'running'
      within: 10m
    undo:
      call: aws.call_aws
      with:
        cli_command: aws ec2 stop-instances --region ${{ inputs.region }} --instance-ids ${{ inputs.instance }}
outputs:
  was: ${{ steps.was.InstanceType }}
