# countersign requirement open --plan examples/team/plan.yaml --as lead
id: greeting
goal: Ship a friendlier greeting
tasks:
  - id: build
    goal: Change the greeting on a feature branch
    assignee: developer
    scope: ['work:**', 'repo:feature/**']
    criteria: [the greeting is changed, the change is in the changelog]
    maxActions: 10
  - id: check
    goal: Run the smoke test against the branch
    assignee: qa
    scope: ['service:/smoke']
    criteria: [the smoke test passes]
    after: [build]
  - id: release
    goal: Merge the branch and deploy it
    assignee: operations
    scope: ['repo:main', 'service:/deploys']
    criteria: [main is deployed]
    after: [check]
