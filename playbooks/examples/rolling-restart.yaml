description: Restart a service on every host of a pool, a batch at a time, and stop after two failures
examples: [restart nginx across the web pool, roll the api service, bounce a service on all its hosts]
inputs:
  pool: {type: string}
  service: {type: string}
  batch: {type: integer, minimum: 1, maximum: 40, default: 10}
lock:
  key: restart/${{ inputs.pool }}
  on_busy: fail
on_failure: stop                        # a host that failed stays drained, for somebody to look at
steps:
  - id: pool
    call: fleet.list_hosts
    with:
      pool: ${{ inputs.pool }}
  - id: hosts
    foreach: ${{ steps.pool.hosts }}
    batch: ${{ inputs.batch }}
    pause: 30s
    max_failures: 1
    steps:
      - id: drain
        call: fleet.drain
        with: &host
          host: ${{ item }}
      - id: restart
        call: fleet.restart_service
        with:
          host: ${{ item }}
          service: ${{ inputs.service }}
        verify: {call: fleet.describe, with: *host, expect: result.healthy, within: 2m}
      - id: restore
        call: fleet.undrain
        with: *host
outputs:
  restarted: ${{ steps.hosts.filter(pass, pass.restore != null).size() }}
  left_drained: ${{ steps.pool.hosts.transformList(i, host, steps.hosts[i].restore == null, host) }}
