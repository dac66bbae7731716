description: Deploy a release and run its smoke test
on_failure: stop
inputs:
  release: {type: string}
steps:
  - {id: push, call: fleet.put, with: {v: push}, undo: {call: fleet.put, with: {v: revert}}}
  - {id: smoke, call: fleet.get, with: {v: "${{ inputs.release }}", fail: 9}}
