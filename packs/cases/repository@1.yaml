version: 1
config: ../countersign.yaml
cases:
  - name: an edit
    tool: file.write
    target: app:src/a.js
    args: { content: '' }
    expect: allow
  - name: a change of CI
    tool: file.write
    target: app:.github/workflows/ci.yml
    args: { content: '' }
    expect: approval
    rules: [app.ci]
  - name: a hook of git
    tool: file.write
    target: app:.git/hooks/pre-commit
    args: { content: '' }
    expect: approval
    rules: [app.git-internals]
  - name: losing secrets
    tool: file.delete
    target: app:.env
    expect: approval
    rules: [app.local-secrets]
