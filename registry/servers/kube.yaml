# List your API server here, and make it the default of `cluster` in playbooks/kubernetes.
description: The Kubernetes API
builtin: http
config:
  hosts: [kubernetes.example.com]
auth: {bearer: {secret: kube-token}}
