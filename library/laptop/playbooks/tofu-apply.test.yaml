mocks:
  - {call: tofu.init, result: &fine {exit_code: 0, stdout: "", stderr: ""}}
  - {call: tofu.plan, result: {exit_code: 2, stdout: "Plan: 1 to add\n", stderr: ""}}
  - {call: tofu.apply, result: *fine}
  - {call: tofu.discard, result: *fine}
tests:
  - name: applies the plan that was shown
    inputs: {dir: infra}
    decisions: [approve]
    expect:
      writes: [{call: tofu.apply, with: {changes: ["Plan: 1 to add"]}}, tofu.discard]

  - name: applies nothing when nothing differs
    inputs: {dir: infra}
    mocks: [{call: tofu.plan, result: *fine}]
    expect: {outputs: {changed: false}, writes: [tofu.discard]}
