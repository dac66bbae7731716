# List your own sites here.
description: Public web endpoints, without credentials
builtin: http
config:
  hosts: [example.com, "*.example.com"]
