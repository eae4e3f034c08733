import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { rowsOf, type DiffRow } from './diff-rows.js';
import { Text } from '../parts/text.js';

/** A longer diff is shown whole too, but as plain text: so many elements would stall a phone. */
const MOST_COLOURED_LINES = 5000;

const SIGNS: Partial<Record<DiffRow['kind'], string>> = { added: '+', removed: '−', same: ' ' };

function Line({ row: { kind, text, before, after, words } }: { row: DiffRow }): JSX.Element {
  const pieces = words ?? [{ value: text, changed: false }];
  return (
    <div class={kind}>
      {SIGNS[kind] && (
        <>
          <span class="number" data-number={before} />
          <span class="number" data-number={after} />
          <span class="sign">{SIGNS[kind]}</span>
        </>
      )}
      <code>
        {pieces.map(({ value, changed }) => (
          <span class={changed ? 'changed' : undefined}>
            <Text>{value}</Text>
          </span>
        ))}
      </code>
    </div>
  );
}

export function Diff({ diff }: { diff: string }): JSX.Element {
  return useMemo(
    () =>
      diff.split('\n').length > MOST_COLOURED_LINES ? (
        <pre class="card">
          <Text>{diff}</Text>
        </pre>
      ) : (
        <div class="card diff">
          {rowsOf(diff).map((row) => (
            <Line row={row} />
          ))}
        </div>
      ),
    [diff],
  );
}
