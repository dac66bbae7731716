mocks:
  - {call: kube.get, times: 3, result: &two {status: 200, headers: {}, body: {spec: {replicas: 2}, status: {readyReplicas: 2}}}}
  - {call: kube.get, result: {status: 200, headers: {}, body: {spec: {replicas: 6}, status: {readyReplicas: 6}}}}
  - {call: kube.patch, result: *two}
tests:
  - name: scales up
    inputs: {deployment: api, namespace: shop, replicas: 6}
    expect: {outputs: {was: 2}, writes: [kube.patch]}

  - name: goes back if the pods do not come
    inputs: {deployment: api, namespace: shop, replicas: 9}
    expect: {status: rolled_back, writes: [kube.patch, {call: kube.patch, with: {body: {spec: {replicas: 2}}}}]}
