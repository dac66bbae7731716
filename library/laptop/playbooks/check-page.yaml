description: Open a page in a real browser, and fail unless it comes to show some text without console errors
examples: [check that the shop page renders, does the login page load in a browser]
tags: [browser]
inputs:
  url: {type: string, pattern: "^https?://"}
  text: {type: string, minLength: 1}
  allow_errors: {type: boolean, default: false}
steps:
  - call: browser.browser_navigate
    with: {url: "${{ inputs.url }}"}
    retry: 2
  - id: shown
    call: browser.browser_wait_for
    with: {text: "${{ inputs.text }}"}
  - id: console
    call: browser.browser_console_messages
    with: {level: error}
  - check: "inputs.allow_errors || steps.console.contains('(Errors: 0,')"
    message: ${{ steps.console }}
outputs:
  console: ${{ steps.console }}
