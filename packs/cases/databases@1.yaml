version: 1
config: ../countersign.yaml
cases:
  - name: dropdb app_test
    tool: command.run
    target: sh:dropdb
    args: { 'argv': ['app_test'] }
    expect: allow
  - name: dropdb shop
    tool: command.run
    target: sh:dropdb
    args: { 'argv': ['shop'] }
    expect: approval
    rules: [sh.wipe-database]
