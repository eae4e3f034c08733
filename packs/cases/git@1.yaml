version: 1
config: ../countersign.yaml
cases:
  - name: git commit -m fix
    tool: command.run
    target: sh:git
    args: { 'argv': ['commit', '-m', 'fix'] }
    expect: allow
  - name: git reset --hard HEAD~1
    tool: command.run
    target: sh:git
    args: { 'argv': ['reset', '--hard', 'HEAD~1'] }
    expect: approval
    rules: [sh.discard-work]
  - name: git clean -fdn
    tool: command.run
    target: sh:git
    args: { 'argv': ['clean', '-fdn'] }
    expect: allow
  - name: git restore --staged a.js
    tool: command.run
    target: sh:git
    args: { 'argv': ['restore', '--staged', 'a.js'] }
    expect: allow
  - name: git restore a.js
    tool: command.run
    target: sh:git
    args: { 'argv': ['restore', 'a.js'] }
    expect: approval
    rules: [sh.restore]
  - name: git remote set-url origin elsewhere
    tool: command.run
    target: sh:git
    args: { 'argv': ['remote', 'set-url', 'origin', 'elsewhere'] }
    expect: approval
    rules: [sh.git-settings]
