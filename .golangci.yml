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
          deny:
            - {pkg: writ/shared/auth$}
            - {pkg: writ/shared/secret$}
            - {pkg: writ/shared/playbook$}
            - {pkg: writ/shared/catalog$}
            - {pkg: writ/shared/model$}
            - {pkg: writ/shared/check$}
            - {pkg: writ/shared/policy$}
            - {pkg: writ/shared/tools$}
            - {pkg: writ/shared/search$}
            - {pkg: writ/shared/plan$}
            - {pkg: writ/shared/workspace$}
            - {pkg: writ/shared/run$}
            - {pkg: writ/shared/api$}
            - {pkg: writ/shared/notify$}
            - {pkg: writ/shared/trigger$}
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-2:
          list-mode: lax
          files: ["**/shared/auth/*.go", "**/shared/secret/*.go", "**/shared/playbook/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/catalog$}
            - {pkg: writ/shared/model$}
            - {pkg: writ/shared/check$}
            - {pkg: writ/shared/policy$}
            - {pkg: writ/shared/tools$}
            - {pkg: writ/shared/search$}
            - {pkg: writ/shared/plan$}
            - {pkg: writ/shared/workspace$}
            - {pkg: writ/shared/run$}
            - {pkg: writ/shared/api$}
            - {pkg: writ/shared/notify$}
            - {pkg: writ/shared/trigger$}
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-3:
          list-mode: lax
          files: ["**/shared/catalog/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/model$}
            - {pkg: writ/shared/check$}
            - {pkg: writ/shared/policy$}
            - {pkg: writ/shared/tools$}
            - {pkg: writ/shared/search$}
            - {pkg: writ/shared/plan$}
            - {pkg: writ/shared/workspace$}
            - {pkg: writ/shared/run$}
            - {pkg: writ/shared/api$}
            - {pkg: writ/shared/notify$}
            - {pkg: writ/shared/trigger$}
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-4:
          list-mode: lax
          files: ["**/shared/model/*.go", "**/shared/check/*.go", "**/shared/policy/*.go", "**/shared/tools/*.go", "**/shared/search/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/plan$}
            - {pkg: writ/shared/workspace$}
            - {pkg: writ/shared/run$}
            - {pkg: writ/shared/api$}
            - {pkg: writ/shared/notify$}
            - {pkg: writ/shared/trigger$}
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-5:
          list-mode: lax
          files: ["**/shared/plan/*.go", "**/shared/workspace/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/run$}
            - {pkg: writ/shared/api$}
            - {pkg: writ/shared/notify$}
            - {pkg: writ/shared/trigger$}
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-6:
          list-mode: lax
          files: ["**/shared/run/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/api$}
            - {pkg: writ/shared/notify$}
            - {pkg: writ/shared/trigger$}
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-7:
          list-mode: lax
          files: ["**/shared/api/*.go", "**/shared/notify/*.go", "**/shared/trigger/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/executor$}
            - {pkg: writ/shared/planner$}
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-8:
          list-mode: lax
          files: ["**/shared/executor/*.go", "**/shared/planner/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/service$}
            - {pkg: writ/shared/client$}
            - {pkg: writ/shared/httpapi$}
            - {pkg: writ/shared/terminal$}
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
        layer-9:
          list-mode: lax
          files: ["**/shared/service/*.go", "**/shared/client/*.go", "**/shared/httpapi/*.go", "**/shared/terminal/*.go", "!$test"]
          deny:
            - {pkg: writ/shared/local$}
            - {pkg: writ/shared/front$}
            - {pkg: writ/shared/cloud$}
