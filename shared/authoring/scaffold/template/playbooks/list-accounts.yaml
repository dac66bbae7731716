description: List the service accounts, with their status and last use
examples: [show me all accounts, which accounts are there]
steps:
  - id: accounts
    call: demo.query
    with:
      sql: SELECT name, status, last_used FROM accounts ORDER BY name
outputs:
  accounts: ${{ steps.accounts.rows }}
