# For Terraform, change the program's name. Declare the providers' variables, such as AWS_PROFILE, under env.
description: OpenTofu
builtin: exec
env: {TF_IN_AUTOMATION: "1", TF_INPUT: "0"}
config:
  tools:
    init:
      description: Install a configuration's providers and modules
      effect: read                      # of the infrastructure; it writes only inside dir
      command: [tofu, "-chdir=${{ args.dir }}", init, -no-color]
      params:
        dir: &dir {type: string}
    plan:
      description: Save a plan in a file. The exit code is 2 if there are changes
      effect: read
      command: [tofu, "-chdir=${{ args.dir }}", plan, -no-color, -concise, -detailed-exitcode, "-out=${{ args.file }}"]
      allow_exit: [2]
      params:
        dir: *dir
        file: &file {type: string, pattern: '^writ-[A-Za-z0-9_-]+\.tfplan$'}
    apply:
      description: Apply a saved plan. OpenTofu refuses it if the state has changed since
      effect: destroy
      command: [tofu, "-chdir=${{ args.dir }}", apply, -no-color, "${{ args.file }}"]
      params:
        dir: *dir
        file: *file
        changes: {type: array, items: {type: string}, description: "The plan's lines, for the gate to show"}
    discard:
      description: Remove a saved plan, which may hold secrets
      effect: write
      idempotent: true
      command: [rm, -f, --, "${{ args.dir }}/${{ args.file }}"]
      params: {dir: *dir, file: *file}
