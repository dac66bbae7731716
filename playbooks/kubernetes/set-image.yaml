description: Roll a Kubernetes deployment to another image, and back unless the rollout completes
examples: [deploy image api:1.4.2, revert a deployment to the previous image tag]
tags: [kubernetes]
inputs:
  deployment: &name {type: string, pattern: "^[a-z0-9][a-z0-9.-]*$"}
  namespace: *name
  container: *name
  image: {type: string, minLength: 1}
  cluster: {type: string, default: "https://kubernetes.example.com"}
lock: {key: "${{ inputs.cluster }}/${{ inputs.namespace }}/${{ inputs.deployment }}"}
steps:
  - id: url
    set: ${{ inputs.cluster }}/apis/apps/v1/namespaces/${{ inputs.namespace }}/deployments/${{ inputs.deployment }}
  - id: before
    call: kube.get
    with: {url: "${{ steps.url }}"}
    retry: 3
  - id: images
    set: ${{ steps.before.body.spec.template.spec.containers.filter(c, c.name == inputs.container).map(c, c.image) }}
  - check: steps.images.size() == 1
    message: ${{ inputs.deployment }} has no container ${{ inputs.container }}
  - id: roll
    if: steps.images[0] != inputs.image
    call: kube.patch
    with:
      url: ${{ steps.url }}
      headers: &merge {Content-Type: application/strategic-merge-patch+json}
      body: {spec: {template: {spec: {containers: [{name: "${{ inputs.container }}", image: "${{ inputs.image }}"}]}}}}
    verify:
      call: kube.get
      with: {url: "${{ steps.url }}"}
      expect: >-
        cel.bind(d, result.body, d.status.observedGeneration >= d.metadata.generation
          && d.spec.template.spec.containers.exists(c, c.name == inputs.container && c.image == inputs.image)
          && ['replicas', 'updatedReplicas', 'availableReplicas'].all(count, d.status[?count].orValue(0) == d.spec.replicas))
      within: 10m
    undo:
      call: kube.patch
      with:
        url: ${{ steps.url }}
        headers: *merge
        body: {spec: {template: {spec: {containers: [{name: "${{ inputs.container }}", image: "${{ steps.images[0] }}"}]}}}}
outputs:
  was: ${{ steps.images[0] }}
