description: Fetch some URLs, and fail naming each one that does not answer well
examples: [are these URLs up, smoke test the health endpoints]
tags: [http]
inputs:
  urls: {type: array, minItems: 1, items: {type: string, format: uri}}
steps:
  - id: each
    foreach: ${{ inputs.urls }}
    concurrency: 10
    steps:
      - id: get
        call: web.get
        with: {url: "${{ item }}"}
        timeout: 10s
        retry: 2
        on_error: continue
      - id: fault
        set: "${{ errors.get == null ? '' : item + ' (' + errors.get + ')' }}"
  - id: down
    set: ${{ steps.each.map(e, e.fault).filter(fault, fault != '') }}
  - check: steps.down.size() == 0
    message: ${{ steps.down.join(', ') }}
outputs:
  up: ${{ inputs.urls.size() }}
