import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { sameJson } from '../domain/json.js';
import { validate } from '../domain/validate.js';
import { parseJson, readText } from '../home/files.js';
import type { Repository } from './claude-code-repository.js';

export const BIN = fileURLToPath(new URL('./bin.js', import.meta.url));

const SETTINGS = '.claude/settings.local.json';
const SERVERS = '.mcp.json';
const SERVER = 'countersign';
/** Both files name paths of this machine. */
const EXCLUDED = `# Countersign\n/${SETTINGS}\n/${SERVERS}\n`;
const TOOLS = 'Bash|Write|Edit|MultiEdit|NotebookEdit';
/** Well past the hook's own deadline, since a host that gives up first lets the call through. */
const TIMEOUT_SECONDS = 600;

const Group = z.looseObject({ hooks: z.array(z.looseObject({ command: z.string().optional() })).optional() });
const Settings = z.looseObject({
  hooks: z.record(z.string(), z.array(Group)).optional(),
  enabledMcpjsonServers: z.array(z.string()).optional(),
});
const Servers = z.looseObject({ mcpServers: z.record(z.string(), z.unknown()).optional() });
type Settings = z.infer<typeof Settings>;

export interface Wiring {
  home: string;
  task: string;
  agent: string;
  hookOptions: string[];
}

const quoted = (word: string): string => (/^[\w/.:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function hooksFor({ home, task, agent, hookOptions }: Wiring): NonNullable<Settings['hooks']> {
  const words = [process.execPath, BIN, 'hook', 'claude-code', '--task', task, '--as', agent, ...hookOptions];
  const command = `COUNTERSIGN_HOME=${quoted(home)} ${words.map(quoted).join(' ')}`;
  const hook = { type: 'command', command, timeout: TIMEOUT_SECONDS };
  const afterTool = [{ matcher: TOOLS, hooks: [hook] }];
  const atEnd = [{ hooks: [{ type: 'command', command }] }];
  return {
    // Only exit 2 blocks, and a program that is gone or killed exits otherwise.
    PreToolUse: [{ matcher: TOOLS, hooks: [{ ...hook, command: `${command} || exit 2`, onFailure: 'block' }] }],
    ...{ PostToolUse: afterTool, PostToolUseFailure: afterTool, Stop: atEnd, SubagentStop: atEnd, SessionEnd: atEnd },
  };
}

const isEmpty = (value: object | undefined): boolean => Object.values(value ?? {}).every((item) => item === undefined);
const unlessEmpty = <T extends object>(value: T): T | undefined => (isEmpty(value) ? undefined : value);

function withHooks(settings: Settings, ours: NonNullable<Settings['hooks']>): Settings {
  const isOurs = ({ command = '' }): boolean => / hook claude-code --task /.test(command);
  const events = new Set([...Object.keys(settings.hooks ?? {}), ...Object.keys(ours)]);
  const hooks = [...events].flatMap((event) => {
    const others = (settings.hooks?.[event] ?? []).flatMap((group): z.infer<typeof Group>[] => {
      if (!group.hooks?.some(isOurs)) return [group];
      return group.hooks.every(isOurs) ? [] : [{ ...group, hooks: group.hooks.filter((hook) => !isOurs(hook)) }];
    });
    const groups = [...others, ...(ours[event] ?? [])];
    return groups.length > 0 ? [[event, groups] as const] : [];
  });
  const enabled = [
    ...(settings.enabledMcpjsonServers ?? []).filter((name) => name !== SERVER),
    ...(isEmpty(ours) ? [] : [SERVER]),
  ];
  return { ...settings, hooks: unlessEmpty(Object.fromEntries(hooks)), enabledMcpjsonServers: unlessEmpty(enabled) };
}

/** Reads a user's JSON file now, and gives the means to change it later in its own layout. */
function open<S extends z.ZodType<object>>(path: string, schema: S) {
  const text = fs.existsSync(path) ? readText(path) : '';
  const value = text.trim() ? parseJson(text, path) : {};
  validate(schema, value, path);
  const save = (changed: object): string[] => {
    if (sameJson(changed, value)) return [];
    const printed = `${JSON.stringify(changed, null, /^[ \t]+(?=")/m.exec(text)?.[0] ?? 2)}\n`;
    fs.mkdirSync(dirname(path), { recursive: true });
    if (isEmpty(changed)) fs.rmSync(path);
    else fs.writeFileSync(path, text.includes('\r\n') ? printed.replaceAll('\n', '\r\n') : printed);
    return [path];
  };
  // The value as it was read: the schema's copy would reorder its keys.
  return { value: value as z.output<S>, save };
}

function exclude(path: string, wanted: boolean): void {
  const text = fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : '';
  if (text.includes(EXCLUDED) === wanted) return;
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, wanted ? text.replace(/[^\n]$/, '$&\n') + EXCLUDED : text.replace(EXCLUDED, ''));
}

/** Reads Claude Code's settings for a repository, so that a broken file is refused before anything is changed. */
export function openSettings({ root, exclude: excludeFile }: Repository) {
  const files = [join(root, SETTINGS), join(root, SERVERS)] as const;
  const settings = open(files[0], Settings);
  const servers = open(files[1], Servers);
  /** Puts the hook and the MCP entry in, or with no wiring takes them out. Gives the files that changed. */
  const wire = (wiring?: Wiring): string[] => {
    const entry = wiring && {
      command: process.execPath,
      args: [BIN, 'mcp', '--task', wiring.task, '--as', wiring.agent],
      env: { COUNTERSIGN_HOME: wiring.home },
    };
    const mcpServers = unlessEmpty({ ...servers.value.mcpServers, [SERVER]: entry });
    const untouched = !entry && !servers.value.mcpServers?.[SERVER];
    const changed = [
      ...settings.save(withHooks(settings.value, wiring ? hooksFor(wiring) : {})),
      ...(untouched ? [] : servers.save({ ...servers.value, mcpServers })),
    ];
    exclude(excludeFile, wiring !== undefined);
    const folder = dirname(files[0]);
    if (changed.includes(files[0]) && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
    return changed;
  };
  return { files: [...files], wire };
}
