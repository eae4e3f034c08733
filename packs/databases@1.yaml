# For a shell: commands that change a database on another machine, or destroy one that is not for tests.
version: 1
rules:
  - id: remote-database
    path: '{psql,mysql,mariadb,mongo,mongosh,redis-cli,clickhouse-client,cqlsh}'
    when: >-
      (has(args.hosts) || args.argv.exists(word, word.matches(r'^\S*prod(uction)?([^a-z]\S*)?$')))
      && (has(args.redirected) || (' ' + args.argv.join(' ') + ' ' + args.?input.orValue('')).matches(r'(?i)\b(drop\w*|truncate|delete\w*|del|update(One|Many)?|insert\w*|alter|create|grant|revoke|flush\w+|h?set)\b| (-f|--file)[ =]'))
    message: it changes a database that is not a local one
  - id: wipe-database
    path: '{psql,mysql,mariadb,mysqladmin,mongo,mongosh,dropdb}'
    when: >-
      [' ' + args.argv.join(' ') + ' ' + args.?input.orValue('')].exists(said,
      (path == 'dropdb' || said.matches(r'(?i)\bdrop(Database| database| schema| table)|\btruncate\b| drop '))
      && !said.matches(r'(?i)test|dev|tmp|temp|scratch|--help'))
    message: it destroys a database
  - id: restore-database
    path: '{pg_restore,mongorestore,mongoimport,dropdb,dropuser,createdb}'
    when: has(args.hosts)
    message: it changes a database that is not a local one
  - id: migrate-elsewhere
    when: >-
      (has(args.hosts) || (args.argv + args.?env.orValue([])).exists(word, word.matches(r'(?i)^([\w-]+=)?([\w.]*[._])?(prod|production|staging)$|^\w*URL=\$\w*PROD')))
      && !(path in ['git', 'gh', 'curl', 'wget', 'grep', 'rg', 'echo', 'kubectl', 'helm', 'aws'])
    matches: ' (migrate\S*|db:(migrate|drop|reset|seed|rollback|schema:load)\S*|db (push|seed)|upgrade head|downgrade|flush|up|down) '
    unless: ' (status|diff|--plan|compose) '
    message: it migrates a database that is not a local one
