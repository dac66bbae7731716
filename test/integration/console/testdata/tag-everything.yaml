description: Tag ten thousand resources
steps:
  - id: resources
    foreach: ${{ lists.range(10000) }}
    concurrency: 32
    steps: [{id: tag, call: fleet.get, with: {v: "${{ item }}", after: "${{ item == 9000 ? 'end' : 'built' }}"}}]
