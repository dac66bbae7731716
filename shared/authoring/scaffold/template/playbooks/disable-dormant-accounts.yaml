description: Disable the service accounts that have not been used for some time
examples: [lock accounts nobody uses any more, turn off stale or inactive accounts]
inputs:
  days: {type: integer, minimum: 1, default: 90, description: Days without use}
steps:
  - id: dormant
    call: demo.query
    with:
      sql: SELECT name FROM accounts WHERE status = 'active' AND julianday('now') - julianday(last_used) > $1
      params: ["${{ inputs.days }}"]
  - id: accounts
    foreach: ${{ steps.dormant.rows }}
    steps:
      - id: disable
        call: demo.update
        with:
          table: accounts
          set: {status: disabled}
          where: {name: "${{ item.name }}"}
        verify:
          call: demo.query
          with:
            sql: SELECT status FROM accounts WHERE name = $1
            params: ["${{ item.name }}"]
          expect: result.rows[0].status == 'disabled'
        undo:
          call: demo.update
          with:
            table: accounts
            set: {status: active}
            where: {name: "${{ item.name }}"}
outputs:
  disabled: ${{ steps.dormant.rows.map(row, row.name) }}
