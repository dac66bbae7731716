# `writ test` runs these with mocked tools, so demo.db is not touched.
mocks:
  - call: demo.query
    when: args.sql.startsWith('SELECT name')
    result: {count: 2, rows: [{name: old-ci}, {name: old-backup}]}
  - {call: demo.query, result: {count: 1, rows: [{status: disabled}]}}
  - {call: demo.update, result: {count: 1}}

tests:
  - name: disables each dormant account
    expect:
      outputs: {disabled: [old-ci, old-backup]}
      counts: {demo.update: 2}

  - name: turns the first back on if the second fails
    mocks:
      - {call: demo.update, with: {where: {name: old-backup}}, error: the database is locked}
    expect:
      status: rolled_back
      writes:
        - {call: demo.update, with: {where: {name: old-ci}, set: {status: disabled}}}
        - {call: demo.update, with: {where: {name: old-backup}}}
        - {call: demo.update, with: {where: {name: old-ci}, set: {status: active}}}
