version: 1
config: ../countersign.yaml
cases:
  - name: npm publish
    tool: command.run
    target: sh:npm
    args: { 'argv': ['publish'] }
    expect: approval
    rules: [sh.publish-package]
  - name: npm publish --dry-run
    tool: command.run
    target: sh:npm
    args: { 'argv': ['publish', '--dry-run'] }
    expect: allow
  - name: gh pr view 1
    tool: command.run
    target: sh:gh
    args: { 'argv': ['pr', 'view', '1'] }
    expect: allow
  - name: gh pr merge 1
    tool: command.run
    target: sh:gh
    args: { 'argv': ['pr', 'merge', '1'] }
    expect: approval
    rules: [sh.repository-host]
  - name: docker push app:1
    tool: command.run
    target: sh:docker
    args: { 'argv': ['push', 'app:1'] }
    expect: approval
    rules: [sh.publish-image]
