description: Delete the sessions that have expired
examples: [clean up old sessions, remove expired logins]
steps:
  - id: expired
    call: demo.query
    with:
      sql: SELECT id FROM sessions WHERE expires_at < datetime('now')
  - id: delete
    if: steps.expired.count > 0
    call: demo.delete
    with:
      table: sessions
      where:
        id: ${{ steps.expired.rows.map(row, row.id) }}
outputs:
  deleted: ${{ steps.expired.count }}
