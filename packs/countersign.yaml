# The configuration under which the packs' cases are tested.
version: 1
roles:
  agent: { can: [act], tools: ['*'] }
  manager: { can: [approve] }
resources:
  sh: { type: caller }
  app: { type: files, root: . }
  repo: { type: git, path: . }
include:
  - { for: sh, packs: [shell@1, git@1, secrets@1, network@1, publishing@1, infrastructure@1, databases@1] }
  - { for: app, packs: [repository@1] }
  - { for: repo, packs: [pushes@1] }
