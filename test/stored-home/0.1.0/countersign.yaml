version: 1
default: allow
roles:
  agent:
    can:
      - act
    tools:
      - "*"
  lead:
    can:
      - plan
  manager:
    can:
      - plan
      - approve
      - settle
      - retry
approvalTtl: 3650d
resources:
  api:
    type: http
    url: http://127.0.0.1:40151
  watched:
    type: http
    url: http://127.0.0.1:40151
    lookup:
      path: /{key}
  nobody:
    type: http
    url: http://127.0.0.1:40151
    taskQueue: unserved
  app:
    type: files
    root: ../app
  fn:
    type: caller
rules:
  - id: guarded
    target: "*:guarded*"
    decision: approval
  - id: brief
    target: "*:brief"
    decision: approval
    ttl: 2s
  - id: forbidden
    target: "*:forbidden"
    decision: deny
pools:
  builds:
    limit: 1
