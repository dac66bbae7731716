description: The emulator's own health page
builtin: http
config: {hosts: ["http://127.0.0.1:4566"]}
