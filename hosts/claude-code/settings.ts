import fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Settings as OpenSettings, Wiring } from '../host.js';
import type { Repository } from '../repository.js';
import { excludeFromGit, isEmpty, openJson, unlessEmpty } from '../settings-files.js';
import { SERVER, TIMEOUT_SECONDS, withOurs } from '../wiring.js';

const SETTINGS = '.claude/settings.local.json';
const SERVERS = '.mcp.json';

const TOOLS = 'Bash|Write|Edit|MultiEdit|NotebookEdit';

const Group = z.looseObject({ hooks: z.array(z.looseObject({ command: z.string().optional() })).optional() });
const Settings = z.looseObject({
  hooks: z.record(z.string(), z.array(Group)).optional(),
  enabledMcpjsonServers: z.array(z.string()).optional(),
});
const Servers = z.looseObject({ mcpServers: z.record(z.string(), z.unknown()).optional() });
type Settings = z.infer<typeof Settings>;

/** Its plans and its memory. */
export function notesFolder(): { root: string; paths: string } {
  return {
    root: process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'),
    paths: '{plans/**,projects/*/memory/**}',
  };
}

function hooksFor(command: string): NonNullable<Settings['hooks']> {
  const hook = { type: 'command', command, timeout: TIMEOUT_SECONDS };
  const afterTool = [{ matcher: TOOLS, hooks: [hook] }];
  const atEnd = [{ hooks: [{ type: 'command', command }] }];
  return {
    // Only exit 2 blocks, and a program that is gone or killed exits otherwise.
    PreToolUse: [{ matcher: TOOLS, hooks: [{ ...hook, command: `${command} || exit 2`, onFailure: 'block' }] }],
    ...{ PostToolUse: afterTool, PostToolUseFailure: afterTool, Stop: atEnd, SubagentStop: atEnd, SessionEnd: atEnd },
  };
}

function withHooks(settings: Settings, ours: NonNullable<Settings['hooks']>): Settings {
  const enabled = [
    ...(settings.enabledMcpjsonServers ?? []).filter((name) => name !== SERVER),
    ...(isEmpty(ours) ? [] : [SERVER]),
  ];
  return {
    ...settings,
    hooks: withOurs(settings.hooks, ours, 'claude-code'),
    enabledMcpjsonServers: unlessEmpty(enabled),
  };
}

export function openSettings(repository: Repository): OpenSettings {
  const { root } = repository;
  const files = [join(root, SETTINGS), join(root, SERVERS)] as const;
  const settings = openJson(files[0], Settings);
  const servers = openJson(files[1], Servers);
  const wire = (wiring?: Wiring): string[] => {
    const entry = wiring?.mcpServer;
    const mcpServers = unlessEmpty({ ...servers.value.mcpServers, [SERVER]: entry });
    const untouched = !entry && !servers.value.mcpServers?.[SERVER];
    const changed = [
      ...settings.save(withHooks(settings.value, wiring ? hooksFor(wiring.hook) : {})),
      ...(untouched ? [] : servers.save({ ...servers.value, mcpServers })),
    ];
    excludeFromGit(repository, [SETTINGS, SERVERS], wiring !== undefined);
    const folder = dirname(files[0]);
    if (changed.includes(files[0]) && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
    return changed;
  };
  return { files: [...files], wire };
}
