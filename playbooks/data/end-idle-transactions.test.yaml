tests:
  - name: ends the session that was shown, once approved
    mocks:
      - {call: db.query, result: {count: 1, rows: [{pid: 7, role: app, application: web, since: noon}]}}
      - {call: db.execute, result: {count: 1}}
    decisions: [approve]
    expect:
      outputs: {ended: 1}
      writes: [{call: db.execute, with: {params: [7, app, noon]}}]
