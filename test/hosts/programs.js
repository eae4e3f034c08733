// How each real host is started with no account, and how its model spells a line of shell and a new file.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const bin = (name) => fileURLToPath(new URL(`programs/node_modules/.bin/${name}`, import.meta.url));

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export const programs = {
  'claude-code': {
    shell: (command) => ({ name: 'Bash', input: { command } }),
    write: (path, content) => ({ name: 'Write', input: { file_path: path, content } }),
    start: ({ url }) => ({
      argv: [bin('claude'), '-p', 'Work.', '--allowedTools', 'Bash', 'Write'],
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: 'none',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        DISABLE_AUTOUPDATER: '1',
      },
    }),
  },
  codex: {
    shell: (cmd) => ({ name: 'exec_command', input: { cmd, yield_time_ms: 30_000 } }),
    write: (path, content) => ({
      name: 'apply_patch',
      input: `*** Begin Patch\n*** Add File: ${path}\n+${content.trimEnd()}\n*** End Patch\n`,
    }),
    start({ url, home, repository }) {
      const settings = [
        'model = "gpt-5.5"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false',
        '[analytics]\nenabled = false\n[features]\nplugins = false\napps = false',
        `[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}/v1"\nwire_api = "responses"`,
        `[projects."${repository}"]\ntrust_level = "trusted"`,
      ];
      put(join(home, '.codex/config.toml'), settings.join('\n'));
      return {
        argv: [bin('codex'), 'exec', '--sandbox', 'danger-full-access', '--dangerously-bypass-hook-trust', 'Work.'],
        env: {},
      };
    },
  },
  gemini: {
    shell: (command) => ({ name: 'run_shell_command', input: { command } }),
    write: (path, content) => ({ name: 'write_file', input: { file_path: path, content } }),
    start({ url, home, repository }) {
      const settings = {
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      };
      put(join(home, '.gemini/settings.json'), JSON.stringify(settings));
      put(join(home, '.gemini/trustedFolders.json'), JSON.stringify({ [repository]: 'TRUST_FOLDER' }));
      return {
        argv: [bin('gemini'), '--yolo', '-m', 'gemini-2.5-flash', '-p', 'Work.'],
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'none' },
      };
    },
  },
  copilot: {
    shell: (command) => ({ name: 'bash', input: { command, description: 'Run it' } }),
    write: (path, content) => ({ name: 'create', input: { path, file_text: content } }),
    start({ url, home, repository }) {
      put(join(home, '.copilot/config.json'), JSON.stringify({ trustedFolders: [repository] }));
      return {
        argv: [bin('copilot'), '--allow-all', '--no-auto-update', '-p', 'Work.'],
        env: { COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: 'scripted' },
      };
    },
  },
};
