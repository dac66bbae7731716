mocks:
  - {call: browser.browser_navigate}
  - {call: browser.browser_wait_for}
  - {call: browser.browser_console_messages, result: "Total messages: 0 (Errors: 0, Warnings: 0)"}
tests:
  - name: passes a page that renders
    inputs: &inputs {url: "https://example.com", text: Welcome}
    expect: {writes: []}

  - name: fails on a console error
    inputs: *inputs
    mocks: [{call: browser.browser_console_messages, result: "Total messages: 1 (Errors: 1, Warnings: 0) TypeError"}]
    expect: {status: failed, error: TypeError}
