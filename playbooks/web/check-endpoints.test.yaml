mocks:
  - {call: web.get, with: {url: "https://b.example.com"}, error: HTTP 503}
  - {call: web.get, result: {status: 200, headers: {}, body: ok}}
tests:
  - name: passes when all answer
    inputs: {urls: ["https://a.example.com"]}
    expect: {outputs: {up: 1}}

  - name: names the one that is down
    inputs: {urls: ["https://b.example.com", "https://a.example.com"]}
    expect: {status: failed, error: b.example.com, counts: {web.get: 3}}
