version: 1
config: ../countersign.yaml
cases:
  - name: kubectl get pods
    tool: command.run
    target: sh:kubectl
    args: { 'argv': ['get', 'pods'] }
    expect: allow
  - name: kubectl delete pod web
    tool: command.run
    target: sh:kubectl
    args: { 'argv': ['delete', 'pod', 'web'] }
    expect: approval
    rules: [sh.cluster]
  - name: terraform plan
    tool: command.run
    target: sh:terraform
    args: { 'argv': ['plan'] }
    expect: allow
  - name: terraform apply
    tool: command.run
    target: sh:terraform
    args: { 'argv': ['apply'] }
    expect: approval
    rules: [sh.provisioning]
  - name: aws s3 ls
    tool: command.run
    target: sh:aws
    args: { 'argv': ['s3', 'ls'] }
    expect: allow
  - name: aws s3 rm s3://a/b
    tool: command.run
    target: sh:aws
    args: { 'argv': ['s3', 'rm', 's3://a/b'] }
    expect: approval
    rules: [sh.aws]
