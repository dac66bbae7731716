mocks:
  - {call: demo.query, result: {count: 2, rows: [{id: 1}, {id: 2}]}}
  - {call: demo.delete, result: {count: 2}}

tests:
  - name: deletes what has expired, once that is approved
    decisions: [approve]
    expect:
      writes:
        - {call: demo.delete, with: {where: {id: [1, 2]}}}

  - name: asks nobody when nothing has expired
    mocks:
      - {call: demo.query, result: {count: 0, rows: []}}
    expect:
      steps: {delete: skipped}
