version: 1
config: ../countersign.yaml
cases:
  - name: a branch
    tool: git.push
    target: repo:refs/heads/feature
    expect: allow
  - name: a forced push
    tool: git.push
    target: repo:refs/heads/feature
    args: { force: true }
    expect: approval
    rules: [repo.force]
