version: "2"
run:
  build-tags: [integration]
  timeout: 10m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [depguard, revive, bodyclose]
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
    # Imports point only towards the top of docs/architecture.md's list.
    depguard:
      rules:
        layer-1:
          list-mode: lax
          files: ["**/shared/expr/*.go", "**/shared/asl/*.go", "**/shared/journal/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$]
        layer-2:
          list-mode: lax
          files: ["**/shared/auth/*.go", "**/shared/secret/*.go", "**/shared/playbook/*.go", "**/shared/markdown/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$]
        layer-3:
          list-mode: lax
          files: ["**/shared/catalog/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$]
        layer-4:
          list-mode: lax
          files: ["**/shared/model/*.go", "**/shared/check/*.go", "**/shared/policy/*.go", "**/shared/tools/*.go", "**/shared/search/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$, writ/shared/model$, writ/shared/check$, writ/shared/policy$,
            writ/shared/tools$, writ/shared/tools/process$, writ/shared/search$]
        layer-5:
          list-mode: lax
          files: ["**/shared/plan/*.go", "**/shared/workspace/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$, writ/shared/model$, writ/shared/check$, writ/shared/policy$,
            writ/shared/tools$, writ/shared/tools/process$, writ/shared/search$, writ/shared/plan$, writ/shared/workspace$]
        layer-6:
          list-mode: lax
          files: ["**/shared/run/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$, writ/shared/model$, writ/shared/check$, writ/shared/policy$,
            writ/shared/tools$, writ/shared/tools/process$, writ/shared/search$, writ/shared/plan$, writ/shared/workspace$, writ/shared/run$]
        layer-7:
          list-mode: lax
          files: ["**/shared/api/*.go", "**/shared/notify/*.go", "**/shared/trigger/*.go", "**/shared/memory/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$, writ/shared/model$, writ/shared/check$, writ/shared/policy$,
            writ/shared/tools$, writ/shared/tools/process$, writ/shared/search$, writ/shared/plan$, writ/shared/workspace$, writ/shared/run$,
            writ/shared/api$, writ/shared/notify$, writ/shared/trigger$, writ/shared/memory$]
        layer-8:
          list-mode: lax
          files: ["**/shared/executor/*.go", "**/shared/planner/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$, writ/shared/model$, writ/shared/check$, writ/shared/policy$,
            writ/shared/tools$, writ/shared/tools/process$, writ/shared/search$, writ/shared/plan$, writ/shared/workspace$, writ/shared/run$,
            writ/shared/api$, writ/shared/notify$, writ/shared/trigger$, writ/shared/memory$, writ/shared/executor$,
            writ/shared/planner$]
        layer-9:
          list-mode: lax
          files: ["**/shared/service/*.go", "**/shared/client/*.go", "**/shared/httpapi/*.go", "**/shared/terminal/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow:
            [writ/shared/expr$, writ/shared/asl$, writ/shared/journal$, writ/shared/auth$, writ/shared/secret$, writ/shared/playbook$,
            writ/shared/playbook/, writ/shared/markdown$, writ/shared/catalog$, writ/shared/model$, writ/shared/check$, writ/shared/policy$,
            writ/shared/tools$, writ/shared/tools/process$, writ/shared/search$, writ/shared/plan$, writ/shared/workspace$, writ/shared/run$,
            writ/shared/api$, writ/shared/notify$, writ/shared/trigger$, writ/shared/memory$, writ/shared/executor$,
            writ/shared/planner$, writ/shared/service$, writ/shared/client$, writ/shared/httpapi$, writ/shared/terminal$]
