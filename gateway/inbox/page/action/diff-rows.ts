import { diffWordsWithSpace } from 'diff';

const WORD_EDITS = 12;
const WORD_DIFF_CHARS = 500;

export interface DiffRow {
  kind: 'file' | 'hunk' | 'same' | 'added' | 'removed' | 'note';
  text: string;
  before?: number;
  after?: number;
  /** The text again, cut where it differs from the line that it replaces. */
  words?: { value: string; changed: boolean }[];
}

const KINDS: Record<string, DiffRow['kind']> = { ' ': 'same', '+': 'added', '-': 'removed' };

/**
 * One row for every line of a unified diff. A patch parser would drop the lines that it does not know, such as a
 * change of mode, and an approver must see those too. Hunks are counted out, so content never passes for a heading.
 */
export function rowsOf(diff: string): DiffRow[] {
  const at = { before: 0, after: 0 };
  const left = { before: 0, after: 0 };
  const take = (side: 'before' | 'after'): number => {
    left[side] -= 1;
    return at[side]++;
  };
  const rowOf = (line: string): DiffRow => {
    const kind = left.before > 0 || left.after > 0 ? KINDS[line.charAt(0)] : undefined;
    if (kind) {
      const before = kind === 'added' ? undefined : take('before');
      return { kind, text: line.slice(1), before, after: kind === 'removed' ? undefined : take('after') };
    }
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if (!hunk) return { kind: line.startsWith('\\') ? 'note' : 'file', text: line };
    Object.assign(at, { before: Number(hunk[1]), after: Number(hunk[3]) });
    Object.assign(left, { before: Number(hunk[2] ?? 1), after: Number(hunk[4] ?? 1) });
    return { kind: 'hunk', text: line };
  };
  const rows = diff.replace(/\n$/, '').split('\n').map(rowOf);
  pairUp(rows);
  return rows;
}

/** Sets each removed line against the added line in the same place of the run that follows. */
function pairUp(rows: DiffRow[]): void {
  let removed: DiffRow[] = [];
  for (const [index, row] of rows.entries()) {
    if (row.kind !== 'added' && rows[index - 1]?.kind !== 'removed') removed = [];
    if (row.kind === 'removed') removed.push(row);
    const old = row.kind === 'added' ? removed.shift() : undefined;
    if (old) markWords(old, row);
  }
}

function markWords(old: DiffRow, now: DiffRow): void {
  if (old.text.length + now.text.length > WORD_DIFF_CHARS) return;
  const changes = diffWordsWithSpace(old.text, now.text, { maxEditLength: WORD_EDITS });
  old.words = changes?.filter(({ added }) => !added).map(({ value, removed }) => ({ value, changed: removed }));
  now.words = changes?.filter(({ removed }) => !removed).map(({ value, added }) => ({ value, changed: added }));
}
