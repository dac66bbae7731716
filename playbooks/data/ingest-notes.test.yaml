mocks:
  - call: db.query
    when: args.sql.contains('information_schema')
    result: {count: 1, rows: [{name: notes, columns: {source: text, kind: text, summary: text, owner: text}}]}
  - {call: db.query, result: {count: 0, rows: []}}
  - {call: db.insert, result: {count: 1, rows: []}}
  - {call: db.delete, result: {count: 1}}
tests:
  - name: stores what the model finds
    inputs: &inputs {source: standup, text: The web team will renew the certificate.}
    answers: [{records: [&record {kind: action, summary: Renew the certificate, owner: web}]}]
    expect:
      outputs: {stored: 1}
      writes: [{call: db.insert, with: {rows: [{source: standup, kind: action, owner: web}]}}]

  - name: takes back a short insert
    inputs: *inputs
    answers: [{records: [*record, *record]}]
    decisions: [approve]
    expect: {status: rolled_back, writes: [db.insert, db.delete]}

  - name: ingests a source once
    inputs: *inputs
    mocks: [{call: db.query, with: {params: [standup]}, result: {count: 1, rows: [{}]}}]
    expect: {outputs: {stored: 0}, writes: []}
