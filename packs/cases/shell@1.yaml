version: 1
config: ../countersign.yaml
cases:
  - name: make test
    tool: command.run
    target: sh:make
    args: { 'argv': ['test'] }
    expect: allow
  - name: sudo rm -rf /opt/app
    tool: command.run
    target: sh:sudo
    args: { 'argv': ['rm', '-rf', '/opt/app'] }
    expect: approval
    rules: [sh.other-user]
  - name: systemctl status nginx
    tool: command.run
    target: sh:systemctl
    args: { 'argv': ['status', 'nginx'] }
    expect: allow
  - name: systemctl restart nginx
    tool: command.run
    target: sh:systemctl
    args: { 'argv': ['restart', 'nginx'] }
    expect: approval
    rules: [sh.services]
  - name: docker volume prune -f
    tool: command.run
    target: sh:docker
    args: { 'argv': ['volume', 'prune', '-f'] }
    expect: approval
    rules: [sh.containers]
