mocks:
  - call: aws.call_aws
    when: args.cli_command.contains('describe-volumes')
    result:
      Volumes:
        - {VolumeId: vol-old, State: available, CreateTime: "2029-01-01T00:00:00+00:00"}
        - {VolumeId: vol-new, State: available, CreateTime: "2029-12-30T00:00:00+00:00"}
        - {VolumeId: vol-kept, State: available, CreateTime: "2029-01-01T00:00:00+00:00", Tags: [{Key: keep, Value: ""}]}
  - {call: aws.call_aws, result: {SnapshotId: snap-1, Snapshots: []}}
tests:
  - name: deletes nothing whose snapshot has not completed
    inputs: {region: eu-west-1}
    decisions: [approve]
    expect:
      status: failed
      writes: [aws.call_aws]
      check: calls.exists(c, c.args.cli_command.matches('create-snapshot.*vol-old'))

  - name: stops at the limit
    inputs: {region: eu-west-1, days: 0, limit: 1}
    expect: {status: failed, error: 2 volumes is more, writes: []}

  - name: deletes once the snapshot is there
    inputs: {region: eu-west-1}
    mocks:
      - call: aws.call_aws
        when: args.cli_command.contains('describe-snapshots')
        result: {Snapshots: [{VolumeId: vol-old, StartTime: "2030-01-01T12:00:00Z", State: completed}]}
    decisions: [approve]
    expect:
      outputs: {deleted: [vol-old], snapshots: [snap-1]}
