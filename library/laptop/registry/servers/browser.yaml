description: A headless browser with an empty profile
command: [npx, -y, "@playwright/mcp@0.0.88", --headless, --isolated]
scope: run
tools:
  browser_navigate: {effect: read}      # as a GET is
  browser_wait_for: {effect: read}
