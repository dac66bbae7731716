description: Make a call, wait for a second person, and finish
steps:
  - id: health
    call: emulator.get
    with: {url: "http://127.0.0.1:4566/_localstack/health"}
  - id: agreed
    approve: {group: admins}
outputs:
  status: ${{ steps.health.status }}
