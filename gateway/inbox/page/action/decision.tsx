import { type ComponentChildren, type JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { errorOf } from '../../../../domain/base/fault.js';
import { limits } from '../../../../domain/base/limits.js';
import { amended, valueAt } from '../../../../domain/chain/amendment.js';
import { typedLike } from '../../../../domain/views/amending.js';
import { digestAfterAmending } from '../../../../domain/views/amending.js';
import type { ActionPage, Move } from '../../shapes.js';
import { useApi } from '../api/api.js';
import { useReplaced, type Work } from '../api/hooks.js';
import { type Ask, Bar, refusal } from '../parts/bar.js';
import { Button, type Field, Words } from '../parts/controls.js';
import { Bullets } from '../parts/layout.js';
import { Callout } from '../parts/status.js';
import { changesSince } from './standing.js';
import type { Reading } from './subject.js';

interface DecisionProps {
  page: ActionPage;
  work: Work;
  reading: Reading;
}

const NOTE = <Words label="Note, which the agent will read" name="note" optional most={limits.messageChars} />;

function useApproval({ action, moves, amendable }: ActionPage, { digest, value }: Reading, unread: boolean): Ask {
  const api = useApi();
  const { ref, tool, target } = action;
  const args = value?.args ?? {};
  // The fields stay while the form does, whatever becomes of the request.
  const known = useRef<string[]>([]);
  if (moves.includes('approve')) known.current = amendable.filter((path) => valueAt(args, path) !== undefined);
  const paths = known.current;
  const textAt = (path: string): string => {
    const was = valueAt(args, path);
    return typeof was === 'string' ? was : JSON.stringify(was);
  };

  async function job(field: Field): Promise<string | void> {
    if (!digest) return;
    const note = field('note') || undefined;
    const edited = paths.filter((path) => field(`set ${path}`) !== textAt(path).trim());
    if (edited.length === 0) return api.decide(ref, { type: 'approve', approvals: [{ ref, digest }], note });
    const set = Object.fromEntries(
      edited.map((path) => [path, typedLike(valueAt(args, path), field(`set ${path}`), path)]),
    );
    const [replacement] = await api.send(ref, { type: 'amend', ref, digest, tool, target, args, set, note });
    if (replacement?.kind === 'refusal') throw errorOf(replacement.error);
    if (replacement?.kind !== 'action') return 'Delivered, not yet applied. The changed request will wait for you.';
    const next = digestAfterAmending(action, amended(args, set), replacement);
    if (next) await api.decide(ref, { type: 'approve', approvals: [{ ref: replacement.ref, digest: next }], note });
    location.hash = `#/actions/${replacement.ref}`;
  }

  return {
    verb: 'Approve',
    opener: paths.length > 0 ? 'Amend' : 'Add a note',
    about: moves.includes('approve') && !unread ? digest : undefined,
    aside: paths.length > 0 ? 'A changed request is judged again in full.' : undefined,
    fields: (
      <>
        <div class="fields">
          {paths.map((path) => (
            <label key={path} class="field">
              <span>{path}</span>
              {textAt(path).includes('\n') ? (
                <textarea name={`set ${path}`} defaultValue={textAt(path)} rows={4} />
              ) : (
                <input name={`set ${path}`} defaultValue={textAt(path)} autocapitalize="off" />
              )}
            </label>
          ))}
        </div>
        {NOTE}
      </>
    ),
    job,
  };
}

function asideOf({ action: { holds, approvedBy }, moves }: ActionPage, digest: string | undefined): ComponentChildren {
  if (moves.includes('retry')) return 'A retry is rechecked in full, and then sent.';
  if (!moves.includes('approve'))
    return (
      moves.includes('reject') &&
      holds.length > 0 &&
      `It waits for ${approvedBy.length > 0 ? 'more approvals' : 'someone else'}.`
    );
  return (
    digest && (
      <>
        You sign <code title={digest}>{digest.slice(0, 19)}…</code>
      </>
    )
  );
}

export function Decision({ page, work, reading }: DecisionProps): JSX.Element {
  const api = useApi();
  const { action, moves } = page;
  const { ref, holds } = action;
  const { before, acknowledge } = useReplaced(action, holds.length > 0 ? (action.digest ?? undefined) : undefined);
  const digest = moves.includes('approve') ? reading.digest : undefined;
  const next = action.try + 1;
  const offered = (move: Move): string | undefined => (moves.includes(move) ? move : undefined);
  const cancel: Ask = {
    ...{ verb: 'Cancel the action', look: 'danger', about: offered('cancel'), aside: 'It can then never be retried.' },
    fields: <Words label="Reason, which the agent will read" name="reason" focus optional />,
    job: (field) => api.decide(ref, { type: 'cancel', ref, reason: field('reason') || undefined }),
  };
  const reject = refusal('Reject', offered('reject'), (reason) => api.decide(ref, { type: 'reject', ref, reason }));
  return (
    <Bar
      work={before && work.fault?.code === 'digest_mismatch' ? { ...work, fault: undefined } : work}
      aside={asideOf(page, digest)}
      asks={[reject, cancel, useApproval(page, reading, before !== undefined)]}
      warning={
        before && (
          <Callout tone="bad" title="This request changed while you were reading it">
            <Bullets items={changesSince(before, action)} />
          </Callout>
        )
      }
    >
      {digest && before && (
        <Button key="read" work={work} about={digest} job={acknowledge}>
          I have read the change
        </Button>
      )}
      {digest && !before && (
        <Button
          key="approve"
          work={work}
          look="primary"
          about={digest}
          job={() => api.decide(ref, { type: 'approve', approvals: [{ ref, digest }] })}
        >
          Approve
        </Button>
      )}
      {moves.includes('retry') && (
        <Button key={next} work={work} look="primary" job={() => api.decide(ref, { type: 'retry', ref, try: next })}>
          Retry as try {next}
        </Button>
      )}
    </Bar>
  );
}
