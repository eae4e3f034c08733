import type { Host } from './host.js';

/** The coding agents that `setup` and `hook` know, by the name that both take. Each has a folder of that name. */
export const hosts: Record<string, Host> = {
  'claude-code': {
    title: 'Claude Code',
    program: 'claude',
    keyPrefix: 'cc',
    settingsFiles: ['.claude/settings.json', '.claude/settings.local.json', '.mcp.json', '.claude.json'],
    hook: () => import('./claude-code/hook.js'),
    settings: () => import('./claude-code/settings.js'),
  },
};
