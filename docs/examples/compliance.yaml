# Rules to copy into registry/policies/ and adapt. They read the arguments that
# tools commonly have; name your own tools' arguments beside them.
rules:
  - name: approved-regions
    when: >-
      call.effect != 'read' && (
        has(call.args.region) && !(call.args.region in ['eu-west-1', 'eu-central-1']) ||
        has(call.args.cli_command) && call.args.cli_command.contains('--region') &&
          regex.extractAll(call.args.cli_command, r'--region[ =]*(\S*)').exists(r, !(r in ['eu-west-1', 'eu-central-1'])))
    deny: Resources are changed only in eu-west-1 and eu-central-1

  - name: no-public-access
    when: >-
      call.effect != 'read' &&
      toJson(call.args).matches(r'0\.0\.0\.0/0|::/0|public-read|AllUsers|delete-public-access-block')
    require: {group: security}

  - name: change-freeze
    when: >-
      call.effect != 'read' && call.role != 'undo' && call.profile == 'prod' &&
      (now.getMonth('UTC') == 11 && now.getDate('UTC') >= 20 || now.getMonth('UTC') == 0 && now.getDate('UTC') <= 2)
    require: {group: incident-commanders}
