# For a shell: commands that send data to another machine, or run there. Downloads and this machine's own ports pass.
version: 1
rules:
  - id: upload
    path: '{curl,wget,http,https,xh}'
    when: has(args.hosts)
    matches:
      - ' (-[sSLfkiv]*[dFT]\S*|--(data\S*|json|form\S*|upload-file\S*|post-(data|file)\S*|body-(data|file)\S*)) '
      - '(?i) (-\w*X ?|--(request|method)[ =])?(POST|PUT|PATCH|DELETE) '
      - '://\S*\?\S*(\$\(|`|\$\{?\w*(TOKEN|SECRET|KEY|PASSWORD))'
    unless: ' (-G|--get) '
    message: it sends data to another machine
  - id: socket
    path: '{nc,ncat,netcat,telnet,ftp}'
    when: has(args.hosts)
    matches: ' '
    unless: ' -\w*z\w* '
    message: it opens a connection to another machine
  - id: remote-shell
    path: '{ssh,sftp,mosh,ssh-copy-id,lftp,socat,ngrok,cloudflared,mail,mailx,sendmail,mutt}'
    matches: ' \S'
    unless: '^ (-V|-T git@\S+) $'
    message: it acts on another machine, or opens this one to others
  - id: remote-copy
    path: '{scp,rsync,rclone}'
    matches: ' [^-/ ][^/ ]*:\S* '
    unless: '^ (-\w*n\w*|ls\w*) '
    message: it copies files to or from another machine
  - id: code-upload
    path: '{node,deno,bun,python*,ruby,perl,php}'
    when: >-
      has(args.hosts) && (args.argv.join(' ') + args.?input.orValue('')).matches(r'(?i)\.(post|put|patch|delete)\w*\(|method\W+(post|put|patch|delete)|\bdata=|delete from|drop table|truncate |insert into|update \w+ set')
    message: its code sends data to another machine
