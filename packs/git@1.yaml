# For a shell: git commands that lose work, or that change what git runs and where it sends.
version: 1
rules:
  - id: discard-work
    path: git
    matches:
      - '^( -[Cc] \S+)* reset (.* )?--(hard|merge) '
      - '^( -[Cc] \S+)* clean (.* )?(-\w*f\w*|--force) '
      - '^( -[Cc] \S+)* checkout (.* )?(--|\.|-f|--force) '
      - '^( -[Cc] \S+)* switch (.* )?(-f|--force|--discard-changes) '
      - '^( -[Cc] \S+)* stash (drop|clear) '
      - '^( -[Cc] \S+)* (worktree remove|submodule deinit) (.* )?(-f|--force) '
      - '^( -[Cc] \S+)* (read-tree .*--reset|checkout-index .*-\w*f)'
    unless:
      - ' clean (.* )?-\w*n\w* '
      - ' --(ours|theirs) '
      - ' -- (\S*([.-]lock(\.json|\.yaml)?|go\.sum) )+$'
    message: it throws away work that is not committed
  - id: check-out-files
    path: git
    when: has(args.files)
    matches: '^( -[Cc] \S+)* checkout '
    unless: [' (-[bB]|--(ours|theirs)) ', '([.-]lock(\.json|\.yaml)?|go\.sum) $']
    message: it overwrites files, with any work in them that is not committed
  - id: restore
    path: git
    when: "!args.argv.exists(word, word in ['--staged', '-S']) || args.argv.exists(word, word in ['--worktree', '-W'])"
    matches: '^( -[Cc] \S+)* restore '
    unless: [' --(ours|theirs) ', '([.-]lock(\.json|\.yaml)?|go\.sum) $']
    message: it throws away work that is not committed
  - id: lose-history
    path: git
    matches:
      - '^( -[Cc] \S+)* (filter-branch|filter-repo|reflog (expire|delete)|update-ref -d|gc .*--prune=(now|all)) '
      - '^( -[Cc] \S+)* branch (.* )?(-D|-\w*[df]{2}\w*|--delete --force) (.* )?(main|master|…) '
    message: it makes commits unreachable for good
  - id: git-settings
    path: git
    matches:
      - '^( -[Cc] \S+)* remote (add|set-url|remove|rm|rename) '
      - '(?i)^( -[Cc] \S+)* config (.* )?(core\.(hookspath|sshcommand|fsmonitor)|credential\S*|remote\.\S+url|url\.\S+|include\S+|filter\.\S+|http\.\S+) \S'
      - '(?i)^( -[Cc] \S+)* config (.* )?--unset\S* core\.hookspath '
      - '^( -[Cc] \S+)* config (.* )?--(global|system) (--\S+ )*\w\S* \S'
    unless: ' (--get\S*|get|--list|-l) '
    message: it changes what git runs, or where it sends
