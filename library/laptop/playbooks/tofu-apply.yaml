description: Plan an OpenTofu or Terraform configuration, show the changes at a gate, and apply exactly that plan
examples: [apply the terraform in infra/network, tofu plan then apply]
tags: [terraform]
inputs:
  dir: {type: string, description: "Absolute, or relative to the workspace"}
lock: {key: "tofu-${{ inputs.dir }}"}
on_failure: stop
steps:
  - call: tofu.init
    with: {dir: "${{ inputs.dir }}"}
  - id: plan
    call: tofu.plan
    with: &saved {dir: "${{ inputs.dir }}", file: "writ-${{ run.id }}.tfplan"}
    timeout: 30m
  - id: apply
    if: steps.plan.exit_code == 2
    call: tofu.apply
    with:
      <<: *saved
      changes: ${{ steps.plan.stdout.split('\n').filter(line, line != '') }}
    timeout: 2h
finally:
  - call: tofu.discard
    with: *saved
outputs:
  changed: ${{ steps.plan.exit_code == 2 }}
