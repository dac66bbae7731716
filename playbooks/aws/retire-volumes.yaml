description: Snapshot, then delete, old EBS volumes that are attached to nothing
examples: [clean up unattached EBS volumes, delete orphaned volumes in eu-west-1]
tags: [aws, cost]
inputs:
  region: {type: string, pattern: "^[a-z0-9-]+$"}
  days: {type: integer, minimum: 0, default: 30, description: "Days since it was created; EC2 does not say when it was detached"}
  limit: {type: integer, minimum: 1, default: 50}
lock: {key: "retire-volumes-${{ inputs.region }}"}
on_failure: stop                        # a deleted volume comes back only from its snapshot
steps:
  - id: found
    call: aws.call_aws
    with:
      cli_command: aws ec2 describe-volumes --region ${{ inputs.region }} --filters Name=status,Values=available
    retry: 3
  - id: old
    description: A tag named keep spares a volume
    set: >-
      ${{ steps.found.Volumes.filter(v, v.State == 'available' && !v.?Tags.orValue([]).exists(t, t.Key == 'keep')
        && run.started_at - timestamp(v.CreateTime) >= duration(string(24 * inputs.days) + 'h')).map(v, v.VolumeId) }}
  - check: steps.old.size() <= inputs.limit
    message: ${{ steps.old.size() }} volumes is more than the limit of ${{ inputs.limit }}
  - id: volumes
    foreach: ${{ steps.old }}
    concurrency: 5
    steps:
      - id: snapshot
        call: aws.call_aws
        with:
          cli_command: aws ec2 create-snapshot --region ${{ inputs.region }} --volume-id ${{ quote(item) }} --description 'Retired by Writ'
        verify:
          call: aws.call_aws
          with:
            cli_command: aws ec2 describe-snapshots --region ${{ inputs.region }} --filters ${{ quote('Name=volume-id,Values=' + item) }}
          expect: result.Snapshots.exists(s, s.VolumeId == item && s.State == 'completed' && timestamp(s.StartTime) > run.started_at - duration('1m'))
          within: 6h
          every: 30s
      - id: delete
        call: aws.call_aws
        with:
          cli_command: aws ec2 delete-volume --region ${{ inputs.region }} --volume-id ${{ quote(item) }}
outputs:
  deleted: ${{ steps.old }}
  snapshots: ${{ steps.volumes.map(v, v.snapshot.?SnapshotId.orValue('')) }}
