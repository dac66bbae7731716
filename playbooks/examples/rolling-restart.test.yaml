mocks:
  - call: fleet.list_hosts
    result:
      hosts: ${{ lists.range(200).map(i, 'web-' + string(i + 1)) }}
  - {call: fleet.describe, result: {healthy: true, size: small}}
  - {call: fleet.drain, result: {ok: true}}
  - {call: fleet.restart_service, result: {ok: true}}
  - {call: fleet.undrain, result: {ok: true}}

tests:
  - name: restarts 200 hosts in 20 batches
    inputs: &web {pool: web, service: nginx}
    expect:
      outputs: {restarted: 200, left_drained: []}
      check: elapsed == duration('9m30s')

  - name: goes on after one host stays unhealthy
    inputs: *web
    mocks:
      - {call: fleet.describe, with: {host: web-7}, result: {healthy: false, size: small}}
    expect:
      outputs: {restarted: 199, left_drained: [web-7]}

  - name: starts no batch after the second failure
    inputs: *web
    mocks:
      - {call: fleet.restart_service, with: {host: web-3}, error: unit not found}
      - {call: fleet.describe, with: {host: web-25}, result: {healthy: false, size: small}}
    expect:
      status: failed
      error: more than 1 of its passes failed
      counts: {fleet.restart_service: 30, fleet.undrain: 28}

  - name: never repeats a restart whose answer was lost
    inputs: *web
    mocks:
      - {call: fleet.list_hosts, result: {hosts: [web-1]}}
      - {call: fleet.restart_service, lost: true}
    resolutions:
      - {as: done, result: {ok: true}}
    expect:
      writes: [fleet.drain, fleet.restart_service, fleet.undrain]
