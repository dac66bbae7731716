description: Build a new host, move traffic to it, and terminate the old one
examples: [swap a host for a new one]
tags: [fleet]
inputs:
  host: {type: string, description: The host to replace}
  size: {type: string, enum: [small, large], default: large}
  account: {type: integer, default: 9007199254740993}
steps:
  - {id: inspect, call: fleet.get, with: {v: "${{ inputs.host }}"}}
  - id: build
    call: fleet.put
    with: {v: build, size_name: "${{ inputs.size }}", account: "${{ inputs.account }}", after: built}
    undo: {call: fleet.put, with: {v: unbuild}}
  - {id: drain, needs: [inspect], call: fleet.put, with: {v: drain}, undo: {call: fleet.put, with: {v: undrain}}}
  - {id: route, call: fleet.put, with: {v: route, to: "${{ steps.build.v }}"}, undo: {call: fleet.put, with: {v: unroute}}}
  - {id: terminate, call: fleet.drop, with: {v: "${{ steps.inspect.v }}"}}
outputs: {replaced: "${{ steps.terminate.v }}"}
