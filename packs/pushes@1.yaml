# For a repository's remote: a branch may be pushed, but not by force.
version: 1
rules:
  - { id: branches, path: 'refs/heads/**', decision: allow }
  - { id: force, tool: git.push, when: args.force, message: a forced push needs a manager }
