tests:
  - name: names what each resource lacks
    inputs: {region: eu-west-1, required: [owner, team]}
    mocks:
      - call: aws.call_aws
        result:
          Reservations:
            - Instances:
                - {InstanceId: i-1, State: {Name: running}, Tags: [{Key: owner}, {Key: team}]}
                - {InstanceId: i-2, State: {Name: running}, Tags: [{Key: owner}]}
                - {InstanceId: i-3, State: {Name: terminated}}
          Volumes: [{VolumeId: vol-1}]
    expect:
      writes: []
      outputs:
        untagged: [{id: i-2, missing: [team]}, {id: vol-1, missing: [owner, team]}]
