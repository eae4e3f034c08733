version: 1
config: ../countersign.yaml
cases:
  - name: gh auth token
    tool: command.run
    target: sh:gh
    args: { 'argv': ['auth', 'token'] }
    expect: approval
    rules: [sh.secret-stores]
  - name: printenv NPM_TOKEN
    tool: command.run
    target: sh:printenv
    args: { 'argv': ['NPM_TOKEN'] }
    expect: approval
    rules: [sh.secret-variables]
