tests:
  - name: gives the rows
    mocks:
      - {call: demo.query, result: {count: 1, rows: [{name: ci}]}}
    expect:
      outputs: {accounts: [{name: ci}]}
      writes: []
