import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/** The search for the shortest diff grows with the square of this. A count, unlike a time-out, repeats exactly. */
const MOST_EDITED_LINES = 600;

export const isText = (bytes: Buffer): boolean => !bytes.includes(0) && isUtf8(bytes);

function side(text: string, sign: string): { range: string; lines: string } {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const ending = text === '' || text.endsWith('\n') ? '' : '\n\\ No newline at end of file\n';
  return {
    range: `${sign}${Math.min(1, lines.length)},${lines.length}`,
    lines: lines.map((line) => sign + line).join('') + ending,
  };
}

/** A unified diff of one file. `undefined` stands for no file. A sweeping change is shown as all out, all in. */
export function textDiff(path: string, before: string | undefined, after: string | undefined): string {
  const from = before === undefined ? '/dev/null' : `a/${path}`;
  const to = after === undefined ? '/dev/null' : `b/${path}`;
  const options = { context: 3, maxEditLength: MOST_EDITED_LINES, headerOptions: FILE_HEADERS_ONLY };
  const shortest = createTwoFilesPatch(from, to, before ?? '', after ?? '', undefined, undefined, options);
  if (shortest !== undefined) return shortest;
  const [gone, come] = [side(before ?? '', '-'), side(after ?? '', '+')];
  return `--- ${from}\n+++ ${to}\n@@ ${gone.range} ${come.range} @@\n${gone.lines}${come.lines}`;
}
