description: Send a write whose answer is lost
steps:
  - {id: charge, call: fleet.put, with: {v: charge, lose: 1}}
outputs: {receipt: "${{ steps.charge.receipt }}"}
