# Each case is a request and the decision that it should get. Without `config`, the home's configuration is tested.
version: 1
config: countersign.yaml

cases:
  - name: source files are edited freely
    tool: file.write
    target: app:src/a.ts
    args: { content: '' }
    expect: allow

  - name: the strictest rule wins
    tool: file.write
    target: app:.github/workflows/ci.yml
    args: { content: '' }
    expect: review
    rules: [ci]

  - name: the source of a copy is judged too
    tool: file.copy
    target: app:public/notes.txt
    args: { from: 'app:.env' }
    expect: deny
    rules: [secrets]

  - name: an observing rule speaks and holds nothing
    tool: file.delete
    target: app:src/old.ts
    expect: allow
    rules: [deletions]

  - name: a role's scope is a ceiling
    role: writer
    tool: file.delete
    target: app:src/a.ts
    expect: deny
    rules: [out-of-scope]

  - name: main is guarded in any spelling
    tool: git.push
    target: repo:refs/heads/main
    expect: approval
    rules: [main]

  - name: nobody forces a push
    tool: git.push
    target: repo:agent/fix
    args: { force: true }
    expect: deny

  - name: a refund of 100 needs nobody
    tool: http.request
    target: billing:/refunds
    args: { method: POST, json: { amount: 100 } }
    expect: allow

  - name: a larger refund needs a manager
    tool: http.request
    target: billing:/refunds
    args: { method: POST, json: { amount: 100.01 } }
    expect: approval
    rules: [big-refund]

  - name: an amount in quotes cannot slip past
    tool: http.request
    target: billing:/refunds
    args: { method: POST, json: { amount: '5000' } }
    expect: approval
    rules: [big-refund]

  - name: reads are free
    tool: http.request
    target: billing:/customers/7
    args: { method: GET }
    expect: allow

  - name: what no rule covers waits
    tool: http.request
    target: billing:/customers/7
    args: { method: DELETE }
    expect: approval
    rules: [default]
