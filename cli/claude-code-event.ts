import { readFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { codeOf, CountersignError, messageOf } from '../domain/fault.js';
import type { Use } from '../gateway/hook-answer.js';

// Claude Code's input is checked by hand here: loading a schema library would double what a hook costs.

export type Fields = Record<string, unknown>;

function refuse(problem: string, help = "It takes Claude Code's hook input on standard input."): never {
  throw new CountersignError('invalid_input', problem, help);
}

export function fieldsOf(value: unknown, what: string): Fields {
  const isFields = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isFields ? (value as Fields) : refuse(`${what} is not a JSON object`);
}

export function textOf(fields: Fields, name: string): string {
  const value = fields[name];
  return typeof value === 'string' ? value : refuse(`the hook's input has no text in "${name}"`);
}

export function parseFields(text: string, what: string): Fields {
  try {
    return fieldsOf(JSON.parse(text.replace(/^\ufeff/, '')), what);
  } catch (error) {
    if (error instanceof CountersignError) throw error;
    return refuse(`${what} is not valid JSON: ${messageOf(error)}`);
  }
}

function contentOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return '';
    return refuse(`cannot read ${path}: ${messageOf(error)}`, 'Check the path.');
  }
}

const straight = (text: string): string => text.replace(/[\u2018\u2019]/g, "'").replace(/[\u201c\u201d]/g, '"');

/** Claude Code matches across line endings and curly quotes, so an edit that it can make is not refused here. */
function edited(content: string, edit: Fields): string {
  const ending = content.includes('\r\n') && !/(?<!\r)\n/.test(content) ? '\r\n' : '\n';
  const spelt = (name: string): string => {
    const text = textOf(edit, name);
    return ending === '\n' ? text : text.replace(/\r?\n/g, ending);
  };
  const [old, replacement] = [spelt('old_string'), spelt('new_string')];
  if (old === '' && content.trim() === '') return replacement;
  const at = content.includes(old) ? content.indexOf(old) : straight(content).indexOf(straight(old));
  if (at < 0 || old === '') refuse('the text to replace is not in the file', 'Read the file again.');
  const found = content.slice(at, at + old.length);
  return edit.replace_all === true
    ? content.replaceAll(found, () => replacement)
    : content.replace(found, () => replacement);
}

function editedNotebook(path: string, input: Fields): string {
  const notebook = parseFields(contentOf(path), path);
  const cells = Array.isArray(notebook.cells) ? notebook.cells.map((cell) => fieldsOf(cell, 'a cell')) : [];
  const { cell_id: id, cell_type: type, edit_mode: mode = 'replace' } = input;
  const byId = cells.findIndex((cell) => id !== undefined && cell.id === id);
  const at = byId >= 0 || typeof id !== 'string' ? byId : Number(/^(?:cell-)?(\d+)$/.exec(id)?.[1] ?? cells.length);
  const cell = cells[at];
  if (!cell && (mode !== 'insert' || at >= 0)) refuse(`${path} has no cell ${JSON.stringify(id)}`, 'Read it again.');
  const written = (base: Fields): Fields => {
    const kind = type ?? base.cell_type ?? 'code';
    const source = textOf(input, 'new_source');
    return { ...base, cell_type: kind, source, ...(kind === 'code' && { execution_count: null, outputs: [] }) };
  };
  if (mode === 'insert') cells.splice(at + 1, 0, written({ metadata: {} }));
  else if (mode === 'delete') cells.splice(at, 1);
  else cells.splice(at, 1, written(cell ?? {}));
  return JSON.stringify({ ...notebook, cells }, null, 1);
}

/** What a tool is about to do, with a file as it will be afterwards. Nothing for a tool that is not ours to judge. */
export function useOf(event: Fields): Use | undefined {
  const tool = textOf(event, 'tool_name');
  const input = fieldsOf(event.tool_input, '"tool_input"');
  const file = (name: string, after: (path: string) => string): Use => {
    const given = textOf(input, name);
    const path = isAbsolute(given) ? given : `${textOf(event, 'cwd')}/${given}`;
    if (given === '' || given.startsWith('~')) refuse(`"${name}" is not a whole path`, 'Give an absolute path.');
    return { kind: 'file', path, content: after(path) };
  };
  const edits = Array.isArray(input.edits) ? input.edits.map((edit) => fieldsOf(edit, 'an edit')) : [input];
  switch (tool) {
    case 'Bash':
      return { kind: 'shell', command: textOf(input, 'command'), cwd: textOf(event, 'cwd') };
    case 'Write':
      return file('file_path', () => textOf(input, 'content'));
    case 'Edit':
    case 'MultiEdit':
      return file('file_path', (path) => edits.reduce(edited, contentOf(path)));
    case 'NotebookEdit':
      return file('notebook_path', (path) => editedNotebook(path, input));
    default:
      return undefined;
  }
}
