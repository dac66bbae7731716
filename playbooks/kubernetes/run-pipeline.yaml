description: Start a Tekton pipeline, wait for it, and cancel it if it takes over an hour
examples: [run the Tekton pipeline build-api, trigger a PipelineRun and wait]
tags: [kubernetes, tekton]
inputs:
  pipeline: &name {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
  namespace: *name
  params: {type: object, additionalProperties: {type: string}, default: {}}
  cluster: {type: string, default: "https://kubernetes.example.com"}
steps:
  - id: runs
    set: ${{ inputs.cluster }}/apis/tekton.dev/v1/namespaces/${{ inputs.namespace }}/pipelineruns
  - id: name
    description: Named after this run, so that a lost answer can be settled by looking
    set: writ-${{ run.id.lowerAscii() }}
  - id: start
    call: kube.post
    with:
      url: ${{ steps.runs }}
      body:
        apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata: {name: "${{ steps.name }}"}
        spec:
          pipelineRef: {name: "${{ inputs.pipeline }}"}
          params: "${{ inputs.params.map(name, {'name': name, 'value': inputs.params[name]}) }}"
    verify:
      call: kube.get
      with: {url: "${{ steps.runs }}/${{ steps.name }}", allow_status: [404]}
      expect: result.status == 200
    undo:
      call: kube.patch
      with:
        url: ${{ steps.runs }}/${{ steps.name }}
        headers: {Content-Type: application/merge-patch+json}
        body: {spec: {status: Cancelled}}
        allow_status: [400]             # Tekton refuses to change one that has ended
  - id: watch
    loop: {until: "steps.state.status != 'Unknown'", max: 240, every: 15s}
    steps:
      - id: look
        call: kube.get
        with: {url: "${{ steps.runs }}/${{ steps.name }}"}
        retry: 5
      - id: state
        set: "${{ steps.look.body.?status.?conditions[?0].orValue({'status': 'Unknown'}) }}"
  - check: steps.watch.state.status == 'True'
    message: ${{ steps.name }} failed, saying ${{ steps.watch.state.?message.orValue('nothing') }}
outputs:
  name: ${{ steps.name }}
  results: ${{ steps.watch.look.body.status.?results.orValue([]) }}
