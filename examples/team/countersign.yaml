version: 1
default: approval
roles:
  lead: { can: [plan] }
  developer: { can: [act], tools: ['file.*', 'git.*'] }
  qa: { can: [act], tools: [http.request, git.patch] }
  operations: { can: [act], tools: [git.push, http.request] }
  manager: { can: [approve, settle, retry] }
resources:
  work: { type: files, root: '${TEAM_WORK}' }
  repo: { type: git, path: '${TEAM_WORK}', remote: '${TEAM_REMOTE}' }
  service: { type: http, url: '${TEAM_SERVICE}' }
rules:
  - { id: edits, target: 'work:**', decision: allow }
  - { id: branches, target: 'repo:feature/**', decision: allow }
  - { id: service, target: 'service:**', decision: allow }
  - { id: main, target: 'repo:main', decision: approval, message: main needs a manager }
