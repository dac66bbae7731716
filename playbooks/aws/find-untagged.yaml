description: List the EC2 instances and EBS volumes that lack a required tag
examples: [find untagged AWS resources, which instances have no owner tag]
tags: [aws, cost]
inputs:
  region: {type: string, pattern: "^[a-z0-9-]+$"}
  required: {type: array, items: {type: string}, default: [owner]}
steps:
  # The tagging API would be shorter, but it leaves out whatever has never had a tag.
  - id: read
    parallel:
      - id: instances
        call: aws.call_aws
        with:
          cli_command: aws ec2 describe-instances --region ${{ inputs.region }}
        retry: 3
      - id: volumes
        call: aws.call_aws
        with:
          cli_command: aws ec2 describe-volumes --region ${{ inputs.region }}
        retry: 3
  - id: resources
    set: >-
      ${{ steps.read.instances.Reservations.map(r, r.Instances).flatten().filter(i, i.State.Name != 'terminated') + steps.read.volumes.Volumes }}
outputs:
  untagged: >-
    ${{ steps.resources.map(r, {
      'id': has(r.VolumeId) ? r.VolumeId : r.InstanceId,
      'missing': inputs.required.filter(key, !r.?Tags.orValue([]).exists(t, t.Key == key))
    }).filter(r, r.missing.size() > 0) }}
