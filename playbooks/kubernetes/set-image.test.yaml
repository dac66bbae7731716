mocks:
  - call: kube.get
    times: 3
    result: &old
      status: 200
      headers: {}
      body:
        metadata: {generation: 1}
        spec: {replicas: 2, template: {spec: {containers: [{name: app, image: "api:1"}]}}}
        status: {observedGeneration: 1}
  - call: kube.get
    result:
      status: 200
      headers: {}
      body:
        metadata: {generation: 2}
        spec: {replicas: 2, template: {spec: {containers: [{name: app, image: "api:2"}]}}}
        status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  - {call: kube.patch, result: *old}
tests:
  - name: rolls forward
    inputs: {deployment: api, namespace: shop, container: app, image: "api:2"}
    expect: {outputs: {was: "api:1"}, writes: [kube.patch]}

  - name: rolls back a rollout that does not complete
    inputs: {deployment: api, namespace: shop, container: app, image: "api:3"}
    expect:
      status: rolled_back
      writes: [kube.patch, {call: kube.patch, with: {body: {spec: {template: {spec: {containers: [{image: "api:1"}]}}}}}}]
