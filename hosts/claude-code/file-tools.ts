import { objectOf, parseObject, refuse, textOf, type Payload } from '../payload.js';
import { textAt } from '../written-file.js';

// The file that each of Claude Code's tools leaves, as version 2.1.358 was seen to write it.

const BOM = '\ufeff';
const DIFF_MS = 2000;

const toLf = (text: string): string => text.replaceAll('\r\n', '\n');
const straight = (text: string): string => text.replace(/[‘’]/g, "'").replace(/[“”]/g, '"');

/** Gives the new text the kinds of curly quotes that the text it replaces had. */
function curled(text: string, replaced: string): string {
  const opens = (at: number): boolean => at === 0 || /[ \t\r\n([{—–]/.test(text.charAt(at - 1));
  return text.replace(/["']/g, (quote, at: number) => {
    const pair = quote === '"' ? '“”' : '‘’';
    return [...pair].some((curly) => replaced.includes(curly)) ? pair.charAt(opens(at) ? 0 : 1) : quote;
  });
}

function edited(text: string, edit: Payload): string {
  const [old, given] = [textOf(edit, 'old_string'), textOf(edit, 'new_string')];
  if (old === '' && text.trim() === '') return given;
  const at = text.includes(old) ? text.indexOf(old) : straight(text).indexOf(straight(old));
  if (at < 0 || old === '') refuse('the text to replace is not in the file', 'Read the file again.');
  const found = text.slice(at, at + old.length);
  const replacement = found === old ? given : curled(given, found);
  // A deletion takes the line break after it along, and then passes over the matches that have none.
  const takesBreak = given === '' && !found.endsWith('\n') && text.includes(`${found}\n`);
  const taken = takesBreak ? `${found}\n` : found;
  return text[edit.replace_all === true ? 'replaceAll' : 'replace'](taken, () => replacement);
}

/**
 * Puts a file's line endings back into its changed text. Of mixed endings an unchanged line keeps its own, and a new one
 * gets CRLF if both most of the file and all the lines in its place had it.
 */
async function withEndings(before: string, after: string): Promise<string> {
  const crlf = before.split('\r\n').length - 1;
  const lf = before.split('\n').length - 1 - crlf;
  const toCrlf = (text: string): string => text.replace(/\r?\n/g, '\r\n');
  if (crlf === 0) return after;
  if (lf === 0) return toCrlf(after);

  const { diffArrays } = await import('diff');
  const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
  const isEnded = (line: string): boolean => line.endsWith('\n');
  const lines = linesOf(before);
  const changes = diffArrays(lines.map(toLf), linesOf(after), { timeout: DIFF_MS });
  if (!changes) return crlf > lf ? toCrlf(after) : after;
  let at = 0;
  const parts = changes.map(({ added, removed, count, value }, index) => {
    if (added) {
      const previous = changes[index - 1];
      const replaced = lines.slice(at - (previous?.removed ? previous.count : 0), at).filter(isEnded);
      const models = replaced.length > 0 ? replaced : [lines.slice(0, at).findLast(isEnded) ?? lines[0]];
      return crlf > lf && models.every((line) => line?.endsWith('\r\n')) ? toCrlf(value.join('')) : value.join('');
    }
    at += count;
    return removed ? '' : lines.slice(at - count, at).join('');
  });
  return parts.join('');
}

/** A cell that is inserted also gets a random id, which cannot be known beforehand. */
function editedNotebook(text: string, path: string, input: Payload): string {
  const notebook = parseObject(text, path);
  const cells = Array.isArray(notebook.cells) ? notebook.cells.map((cell) => objectOf(cell, 'a cell')) : [];
  const { cell_id: id, cell_type: type, edit_mode: mode = 'replace' } = input;
  const byId = cells.findIndex((cell) => id !== undefined && cell.id === id);
  const at = byId >= 0 || typeof id !== 'string' ? byId : Number(/^(?:cell-)?(\d+)$/.exec(id)?.[1] ?? cells.length);
  const cell = cells[at];
  if (!cell && (mode !== 'insert' || at >= 0)) refuse(`${path} has no cell ${JSON.stringify(id)}`, 'Read it again.');
  const written = (base: Payload): Payload => {
    const kind = type ?? base.cell_type;
    const [count, outputs] = kind === 'code' ? [null, []] : [];
    return { ...base, cell_type: kind, source: textOf(input, 'new_source'), execution_count: count, outputs };
  };
  if (mode === 'insert') cells.splice(at + 1, 0, written({ cell_type: 'code', source: '', metadata: {} }));
  else if (mode === 'delete') cells.splice(at, 1);
  else cells.splice(at, 1, written(cell ?? {}));
  return JSON.stringify({ ...notebook, cells }, null, 1) + (text.endsWith('\n') ? '\n' : '');
}

export async function contentAfter(
  tool: 'Write' | 'Edit' | 'MultiEdit' | 'NotebookEdit',
  path: string,
  input: Payload,
): Promise<string> {
  const whole = textAt(path);
  const mark = whole.startsWith(BOM) ? BOM : '';
  if (tool === 'Write') {
    const content = textOf(input, 'content');
    return content.startsWith(BOM) ? content : mark + content;
  }
  const before = whole.slice(mark.length);
  const edits = Array.isArray(input.edits) ? input.edits.map((edit) => objectOf(edit, 'an edit')) : [input];
  const after = tool === 'NotebookEdit' ? editedNotebook(before, path, input) : edits.reduce(edited, toLf(before));
  return mark + (await withEndings(before, after));
}
