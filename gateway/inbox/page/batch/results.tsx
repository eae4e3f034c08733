// What became of the last batch. Each row says how its action stands now, whatever the answer to the approval was.
import { type JSX } from 'preact';
import { type Fault, faultOf } from '../../../../domain/base/fault.js';
import { parseRef } from '../../../../domain/base/refs.js';
import type { Highlights } from '../../../../domain/views/highlights.js';
import type { ActionView } from '../../../../domain/views/views.js';
import type { BatchPage } from '../../shapes.js';
import { changesSince } from '../action/standing.js';
import { type Api, useApi, type Verdicts } from '../api/api.js';
import { useRead } from '../api/hooks.js';
import { useStored } from '../api/stored.js';
import { ActionRow } from '../parts/action-line.js';
import { Bullets, Title } from '../parts/layout.js';
import { Text } from '../parts/text.js';

export interface Sent {
  ref: string;
  digest: string;
  /** What was on screen. */
  read: ActionView;
  highlights?: Highlights;
  /** Set only on the chain's own word. A lost answer is no refusal. */
  refused?: Fault;
}

export const useSent = (): [Sent[], (sent: Sent[]) => void] => useStored<Sent[]>(sessionStorage, 'sent', []);

/** One command for each requirement. One that fails stops no other. */
export async function approveAll(api: Api, members: Sent[]): Promise<Sent[]> {
  const parts = Map.groupBy(members, ({ ref }) => parseRef(ref).requirement);
  const sent = [...parts].map(async ([requirement, own]) => {
    const approvals = own.map(({ ref, digest }) => ({ ref, digest }));
    const verdicts = await api
      .send(requirement, { type: 'approve', approvals })
      .catch((error: unknown): Verdicts => own.map(({ ref }) => ({ kind: 'refusal', ref, error: faultOf(error) })));
    return own.map((member, index) => {
      const verdict = verdicts[index];
      const isSure = verdict?.kind === 'refusal' && !['unavailable', 'internal'].includes(verdict.error.code);
      return isSure ? { ...member, refused: verdict.error } : member;
    });
  });
  return (await Promise.all(sent)).flat();
}

function wordsOn(
  { refused, digest }: Sent,
  now: ActionView | undefined,
  viewer: string,
): [word: string, why: string | null] {
  if (!now) return ['not known yet', 'The page keeps asking.'];
  if (now.state !== 'waiting' || now.approvedBy.includes(viewer)) {
    const others = !now.approvedBy.includes(viewer) && now.approvedBy.join(', ');
    return [now.state, [others && `approved by ${others}`, now.reason].filter(Boolean).join(' · ')];
  }
  if (now.digest !== digest) return ['refused', 'it changed after you read it'];
  return refused ? ['refused', refused.message] : ['not known yet', 'It still waits. Your approval may be on its way.'];
}

export function ResultsScreen(): JSX.Element {
  const { name } = useApi();
  const [sent] = useSent();
  const { value } = useRead<BatchPage>('batch', { body: sent.map(({ ref }) => ref) });
  return (
    <article>
      <Title>What became of them</Title>
      <ul class="card rows">
        {sent.map((member) => {
          const page = value?.[member.ref];
          const now = page && 'action' in page ? page.action : undefined;
          const [word, why] = wordsOn(member, now, name);
          return (
            <ActionRow key={member.ref} action={{ ...member.read, highlights: member.highlights }} word={word}>
              <small>
                {member.ref}
                {why && <Text>{` · ${why}`}</Text>}
              </small>
              {now?.state === 'waiting' && <Bullets items={changesSince(member.read, now)} />}
            </ActionRow>
          );
        })}
        {sent.length === 0 && <li class="quiet">No batch was approved in this tab.</li>}
      </ul>
    </article>
  );
}
