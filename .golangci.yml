version: "2"
run:
  build-tags: [integration]
  timeout: 10m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [depguard, revive, bodyclose, exhaustive]
  settings:
    # A switch that is marked //exhaustive:enforce has to name every kind.
    exhaustive:
      explicit-exhaustive: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
    # A group of shared/ imports only from itself and the groups above it, as docs/architecture.md lists them.
    # Packages whose names end in "test" serve tests, and may import what they like.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/shared/base/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base]
        lang:
          list-mode: lax
          files: ["**/shared/lang/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang]
        connect:
          list-mode: lax
          files: ["**/shared/connect/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang, writ/shared/connect]
        engine:
          list-mode: lax
          files: ["**/shared/engine/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang, writ/shared/connect, writ/shared/engine]
        planning:
          list-mode: lax
          files: ["**/shared/planning/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang, writ/shared/connect, writ/shared/engine, writ/shared/planning]
        service:
          list-mode: lax
          files: ["**/shared/service/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang, writ/shared/connect, writ/shared/engine, writ/shared/planning, writ/shared/service]
        surface:
          list-mode: lax
          files: ["**/shared/surface/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang, writ/shared/connect, writ/shared/engine, writ/shared/planning, writ/shared/service, writ/shared/surface]
        backend:
          list-mode: lax
          files: ["**/shared/backend/**", "!**/*test/*.go", "!$test"]
          deny: [{pkg: writ/}]
          allow: [writ/shared/base, writ/shared/lang, writ/shared/connect, writ/shared/engine, writ/shared/planning, writ/shared/service, writ/shared/surface, writ/shared/backend]
