mocks:
  - {call: kube.post, result: {status: 201, headers: {}, body: {}}}
  - {call: kube.get, result: &bare {status: 200, headers: {}, body: {}}}
  - {call: kube.patch, result: *bare}
tests:
  - name: waits for the pipeline
    inputs: &inputs {pipeline: build, namespace: ci, params: {revision: main}}
    mocks:
      - {call: kube.get, times: 4, result: *bare}
      - {call: kube.get, result: {status: 200, headers: {}, body: {status: {conditions: [{status: "True"}], results: [{name: image}]}}}}
    expect:
      outputs: {results: [{name: image}]}
      writes: [{call: kube.post, with: {body: {spec: {params: [{name: revision, value: main}]}}}}]

  - name: says why it failed
    inputs: *inputs
    mocks: [{call: kube.get, result: {status: 200, headers: {}, body: {status: {conditions: [{status: "False", message: lint failed}]}}}}]
    expect: {status: rolled_back, error: lint failed}

  - name: cancels one that never ends
    inputs: *inputs
    expect: {status: rolled_back, writes: [kube.post, {call: kube.patch, with: {body: {spec: {status: Cancelled}}}}]}
