import type { JSX } from 'preact';
import { changesBetween } from '../../../../domain/tools/changes.js';
import { parseRef } from '../../../../domain/base/refs.js';
import type { ActionView } from '../../../../domain/views/views.js';
import type { ActionPage } from '../../shapes.js';
import { useApi } from '../api/api.js';
import { useRead, useReplaced, useWork, type Work } from '../api/hooks.js';
import { Bar, Button } from '../parts/controls.js';
import { Bullets, Fields, Section, Title, Trail } from '../parts/layout.js';
import { Await, Badge, Callout, toneOf } from '../parts/status.js';
import { Settle } from './settle.js';
import { Findings, useSubject, WholeSubject } from './subject.js';
import { Text, When } from '../parts/text.js';
import { Timeline } from './timeline.js';
import { Values } from '../parts/values.js';

const STANDINGS: Record<ActionView['state'], string> = {
  waiting: 'It waits, but not for an approval',
  running: 'It is running',
  succeeded: 'It succeeded',
  failed: 'It failed',
  not_run: 'Nothing was sent',
  unknown: 'Nobody knows yet whether it took effect',
  denied: 'It was denied, and nothing was sent',
  rejected: 'It was rejected, and nothing was sent',
  stale: 'The request moved, so nothing was changed',
  expired: 'It expired, and nothing was sent',
  cancelled: 'It was cancelled, and nothing was sent',
};

/** How a request differs from the one that its reader had on screen. */
export function changesSince(before: ActionView, now: ActionView): string[] {
  const only = (one: ActionView, other: ActionView): string[] =>
    one.holds.filter(({ key }) => !other.holds.some((hold) => hold.key === key)).map(({ rule }) => rule);
  const [gone, come] = [only(before, now), only(now, before)];
  const message = (rule: string): string => now.findings.find((finding) => finding.rule === rule)?.message ?? '';
  return [
    ...(before.subject && now.subject ? changesBetween(before.subject, now.subject) : []),
    ...come.map((rule) => `rule ${rule} ${gone.includes(rule) ? 'was edited' : 'now holds it'}: ${message(rule)}`),
    ...gone.filter((rule) => !come.includes(rule)).map((rule) => `rule ${rule} no longer holds it`),
  ];
}

export function Headline({ action: { tool, target } }: { action: Pick<ActionView, 'tool' | 'target'> }): JSX.Element {
  return (
    <>
      <span class="tool">{tool}</span> <Text>{target}</Text>
    </>
  );
}

export function Context({ page: { action, goal } }: { page: ActionPage }): JSX.Element {
  return (
    <Fields
      look="strip"
      rows={[
        ['Asked by', action.actor],
        ['For the task', goal ?? parseRef(action.ref).task],
        ['Asked', <When at={action.requestedAt} />],
        ['Expires', action.expiresAt && <When at={action.expiresAt} />],
        ['Approved by', action.approvedBy.join(', ')],
        ['Try', action.try > 0 && String(action.try)],
      ]}
    />
  );
}

export function Standing({
  action: { state, blocked, reason, contradiction, abandoned },
}: {
  action: ActionView;
}): JSX.Element | null {
  if (state === 'waiting' && !blocked) {
    if (!abandoned) return null;
    return (
      <Callout tone="wait" title="Its caller stopped waiting">
        The agent gave up or timed out <When at={abandoned.at} />. If you approve it, it still runs.
      </Callout>
    );
  }
  return (
    <Callout tone={contradiction ? 'bad' : toneOf(state)} title={STANDINGS[state]}>
      {reason && <Text>{reason}</Text>}
    </Callout>
  );
}

interface DecisionProps {
  page: ActionPage;
  work: Work;
  digest: string | undefined;
}

function Decision({ page: { action, moves }, work, digest }: DecisionProps): JSX.Element | null {
  const api = useApi();
  const { ref, holds, approvedBy } = action;
  const { before, acknowledge } = useReplaced(action, holds.length > 0 ? (action.digest ?? undefined) : undefined);
  if (moves.includes('retry') || moves.includes('cancel')) return <Retry action={action} moves={moves} work={work} />;
  if (!moves.includes('reject') && !moves.includes('approve'))
    return work.fault || work.note ? <Bar work={work} /> : null;
  const signing = moves.includes('approve') && digest;
  const others =
    holds.length > 0 && !moves.includes('approve') && (approvedBy.length > 0 ? 'more approvals' : 'someone else');
  const aside = signing ? (
    <>
      You sign <code title={digest}>{digest.slice(0, 19)}…</code>
    </>
  ) : (
    others && `It waits for ${others}.`
  );
  const reject = (reason: string) => api.decide(ref, { type: 'reject', ref, reason });
  return (
    <Bar
      work={before && work.fault?.code === 'digest_mismatch' ? { ...work, fault: undefined } : work}
      aside={aside}
      refusal={moves.includes('reject') ? { verb: 'Reject', job: reject } : undefined}
      warning={
        before && (
          <Callout tone="bad" title="This request changed while you were reading it">
            <Bullets items={changesSince(before, action)} />
          </Callout>
        )
      }
    >
      {signing && before && (
        <Button key="read" work={work} job={() => Promise.resolve(acknowledge())}>
          I have read the change
        </Button>
      )}
      {signing && !before && (
        <Button
          work={work}
          look="primary"
          job={() => api.decide(ref, { type: 'approve', approvals: [{ ref, digest }] })}
        >
          Approve
        </Button>
      )}
    </Bar>
  );
}

function Retry({ action, moves, work }: ActionPage & { work: Work }): JSX.Element {
  const api = useApi();
  const { ref } = action;
  const next = action.try + 1;
  return (
    <Bar work={work} aside="A retry is rechecked in full, and then sent.">
      {moves.includes('cancel') && (
        <Button work={work} job={() => api.decide(ref, { type: 'cancel', ref })}>
          Cancel the action
        </Button>
      )}
      {moves.includes('retry') && (
        <Button work={work} look="primary" job={() => api.decide(ref, { type: 'retry', ref, try: next })}>
          Retry as try {next}
        </Button>
      )}
    </Bar>
  );
}

function Loaded({ page }: { page: ActionPage }): JSX.Element {
  const { action } = page;
  const reading = useSubject(action);
  const work = useWork(`${action.state} ${action.try}`);
  return (
    <article>
      <header>
        <p class="eyebrow">
          <Badge word={action.state} /> <Trail to={action.ref} />
        </p>
        <Title key={action.state}>
          <Headline action={action} />
        </Title>
        <Context page={page} />
      </header>
      <Standing action={action} />
      {action.state === 'unknown' && <Settle key={action.try} page={page} work={work} />}
      <Findings action={action} />
      <WholeSubject action={action} reading={reading} />
      {action.result !== null && (
        <Section title="The answer">
          <Values value={action.result} />
        </Section>
      )}
      <Timeline action={action} />
      <Decision page={page} work={work} digest={reading.digest} />
    </article>
  );
}

export function ActionScreen({ id }: { id: string }): JSX.Element {
  return <Await loaded={useRead<ActionPage>(`actions/${id}`)}>{(page) => <Loaded page={page} />}</Await>;
}
