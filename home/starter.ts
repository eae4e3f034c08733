import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from './files.js';
import { ensureInstallation } from './installation.js';
import { configPath } from './location.js';

const STARTER = `# Countersign's configuration. Workers pick up edits by their next recheck.
# Once you have run "countersign config push", an edit holds only when it is pushed.
version: 1

# Applies when no rule but a warning matches: approval or allow.
default: approval

# How long a request waits, and how long an approval lasts.
approvalTtl: 24h

# What people and agents may do. Give a role with: countersign principal add NAME --role ROLE
roles:
  agent: { can: [act], tools: ['*'] }
  lead: { can: [plan, act], tools: ['*'] }
  manager: { can: [plan, approve, settle, retry] }
  operator: { can: [settle] }

# What can be changed. A relative path starts at this folder, and \${NAME} is read from the worker's environment.
resources:
  scratch: { type: files, root: scratch }
  # app: { type: files, root: /srv/app }
  # repo: { type: git, path: /srv/app, remote: 'git@git.example:team/app.git' }
  # billing: { type: http, url: 'https://billing.example', headers: { Authorization: 'Bearer \${BILLING_TOKEN}' } }
  # ops: { type: command, cwd: /srv/app, programs: [npm, make] }
  # mail: { type: mcp, command: node, args: [mail-server.js] }

# All rules that match count, and the strictest wins: deny, approval, review, allow. A warning holds nothing.
rules:
  - { id: notes, tool: 'file.*', target: 'scratch:notes/**', decision: allow }
  # - { id: main, target: 'repo:main', decision: approval }
  # - id: big-refund
  #   target: 'billing:/refunds'
  #   when: 'args.json.amount > 100'
  #   decision: approval
  #   message: refunds over 100 need a manager
`;

/** Makes what a home lacks, and changes nothing that it has. Says whether it wrote the configuration. */
export function initHome(home: string): { created: boolean; installation: string } {
  const installation = ensureInstallation(home).id;
  const created = writeWhole(configPath(home), STARTER, { keep: true });
  if (created) mkdirSync(join(home, 'scratch'), { recursive: true });
  return { created, installation };
}
