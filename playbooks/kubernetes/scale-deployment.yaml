description: Scale a Kubernetes deployment, and go back unless that many pods become ready
examples: [scale the api deployment to 6 replicas, add pods to a deployment]
tags: [kubernetes]
inputs:
  deployment: &name {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
  namespace: *name
  replicas: {type: integer, minimum: 0}
  cluster: {type: string, default: "https://kubernetes.example.com"}
lock: {key: "${{ inputs.cluster }}/${{ inputs.namespace }}/${{ inputs.deployment }}"}
steps:
  - id: url
    set: ${{ inputs.cluster }}/apis/apps/v1/namespaces/${{ inputs.namespace }}/deployments/${{ inputs.deployment }}
  - id: before
    call: kube.get
    with: {url: "${{ steps.url }}"}
    retry: 3
  - id: scale
    if: steps.before.body.spec.replicas != inputs.replicas
    call: kube.patch
    with:
      url: ${{ steps.url }}/scale
      headers: &merge {Content-Type: application/merge-patch+json}
      body: {spec: {replicas: "${{ inputs.replicas }}"}}
    verify:
      call: kube.get
      with: {url: "${{ steps.url }}"}
      expect: result.body.spec.replicas == inputs.replicas && result.body.status.?readyReplicas.orValue(0) == inputs.replicas
      within: 10m
    undo:
      call: kube.patch
      with:
        url: ${{ steps.url }}/scale
        headers: *merge
        body: {spec: {replicas: "${{ steps.before.body.spec.replicas }}"}}
outputs:
  was: ${{ steps.before.body.spec.replicas }}
