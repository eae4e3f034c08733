version: 1
config: ../countersign.yaml
cases:
  - name: a download
    tool: command.run
    target: sh:curl
    args: { 'argv': ['https://example.com'] }
    expect: allow
  - name: a copy to a server
    tool: command.run
    target: sh:scp
    args: { 'argv': ['a.txt', 'me@example.com:/tmp'] }
    expect: approval
    rules: [sh.remote-copy]
  - name: a remote shell
    tool: command.run
    target: sh:ssh
    args: { 'argv': ['example.com', 'uptime'] }
    expect: approval
    rules: [sh.remote-shell]
