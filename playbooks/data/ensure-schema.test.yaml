mocks:
  - {call: db.query, result: {count: 1, rows: [{name: users, columns: {id: bigint}}]}}
  - {call: db.execute, result: {count: 0}}
tests:
  - name: creates only what is missing
    inputs: &more
      tables:
        - {name: users, columns: [{name: id, type: bigint}, {name: email, type: text}]}
        - {name: teams, columns: [{name: id, type: uuid}]}
    decisions: [approve]
    expect:
      outputs: {added: [users.email, teams.id]}
      counts: {db.execute: 3}

  - name: changes nothing the second time
    inputs: {tables: [{name: users, columns: [{name: id, type: bigint}]}]}
    expect: {writes: []}

  - name: never changes a type
    inputs: {tables: [{name: users, columns: [{name: id, type: text}]}]}
    expect: {status: failed, error: users.id, writes: []}

  - name: drops what it made if a statement fails
    inputs: *more
    mocks: [{call: db.execute, when: "args.sql.contains('uuid')", error: lock timeout}]
    decisions: [approve]
    expect: {status: rolled_back, counts: {db.execute: 5}}
