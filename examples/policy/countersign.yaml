# A policy for an agent that edits an application and gives refunds. Try it with:
#   countersign policy test examples/policy/cases.yaml
version: 1
default: approval

roles:
  agent: { can: [act], tools: ['*'] }
  writer: { can: [act], tools: ['file.*'], scope: ['app:docs/**'] }
  manager: { can: [plan, approve, settle, retry] }

resources:
  app: { type: files, root: /srv/app }
  repo: { type: git, path: /srv/app }
  billing: { type: http, url: 'https://billing.example' }

rules:
  - { id: edits, tool: 'file.*', target: 'app:**', decision: allow }
  - { id: ci, target: 'app:.github/**', decision: review }
  - { id: secrets, target: 'app:**/.env', decision: deny }
  - { id: deletions, tool: file.delete, decision: approval, mode: observe }

  - { id: branches, target: 'repo:agent/**', decision: allow }
  - { id: main, target: 'repo:main', decision: approval, approvers: { count: 2 } }
  - { id: no-force, tool: git.push, when: args.force, decision: deny }

  - { id: reads, target: 'billing:**', when: read, decision: allow }
  - { id: refunds, target: 'billing:/refunds', decision: allow }
  - id: big-refund
    target: 'billing:/refunds'
    when: '!read && args.json.amount > 100'
    decision: approval
    message: refunds over 100 need a manager
