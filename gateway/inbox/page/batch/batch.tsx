// Several requests on one screen, each in full. They are read once, so what is signed cannot shift under the reader.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { plural } from '../../../../domain/base/text.js';
import { amountsOf } from '../../../../domain/views/highlights.js';
import type { ActionPage, BatchPage } from '../../shapes.js';
import { Grounding } from '../action/context.js';
import { Context, Standing } from '../action/standing.js';
import { Findings, useSubject, WholeSubject } from '../action/subject.js';
import { useApi } from '../api/api.js';
import { useRead, useWork } from '../api/hooks.js';
import { Headline } from '../parts/action-line.js';
import { Asks, Bar, refusal } from '../parts/bar.js';
import { Button, Outcome } from '../parts/controls.js';
import { Title, Trail } from '../parts/layout.js';
import { Await, Callout, ErrorNote } from '../parts/status.js';
import { Text } from '../parts/text.js';
import { approveAll, type Sent, useSent } from './results.js';

interface MemberProps {
  page: ActionPage;
  /** Gives the digest of what is on screen, or null if it cannot be approved. */
  report: (digest: string | null) => void;
  drop: () => void;
}

function Member({ page, report, drop }: MemberProps): JSX.Element {
  const [api, work] = [useApi(), useWork()];
  const { action, moves } = page;
  const { ref } = action;
  const reading = useSubject(action);
  const digest = (moves.includes('approve') && reading.digest) || null;
  useEffect(() => void ((reading.value ?? reading.error) && report(digest)), [reading.value, reading.error, digest]);
  const reject = refusal('Reject', moves.includes('reject') ? ref : undefined, async (reason) => {
    await api.decide(ref, { type: 'reject', ref, reason });
    drop();
  });
  return (
    <div class="member">
      <header>
        <p class="eyebrow">
          <Trail to={ref} />
        </p>
        <h2>
          <Headline action={action} />
        </h2>
        <Context page={page} />
      </header>
      {!moves.includes('approve') && <Callout tone="wait" title="You cannot approve this one, so it is left out" />}
      <Standing page={page} />
      <Findings action={action} />
      <Grounding action={action} />
      <WholeSubject action={action} reading={reading} />
      <Outcome work={work} />
      <Asks work={work} asks={[reject]}>
        <Button work={work} job={drop} label={`Leave out ${ref}`}>
          Leave out
        </Button>
      </Asks>
    </div>
  );
}

interface BatchProps {
  chosen: string[];
  choose: (refs: string[]) => void;
}

export function BatchScreen({ chosen, choose }: BatchProps): JSX.Element {
  const [api, work] = [useApi(), useWork()];
  const [first] = useState(chosen);
  const [dropped, setDropped] = useState<string[]>([]);
  const loaded = useRead<BatchPage>('batch', { body: first, version: 'once' });
  const [digests, setDigests] = useState(new Map<string, string | null>());
  const [, remember] = useSent();
  const refs = first.filter((ref) => !dropped.includes(ref));
  const pages = refs.flatMap((ref) => {
    const page = loaded.value?.[ref];
    return page && 'action' in page ? page : [];
  });
  const signing = pages.flatMap(({ action, highlights }): Sent[] => {
    const digest = digests.get(action.ref);
    return digest ? [{ ref: action.ref, digest, read: action, highlights }] : [];
  });
  const drop = (ref: string): void => {
    setDropped((old) => [...old, ref]);
    choose(chosen.filter((other) => other !== ref));
  };
  const approve = async (): Promise<void> => {
    // Noted first, so that a reload in mid-call still finds out what became of them.
    remember(signing);
    remember(await approveAll(api, signing));
    choose([]);
    location.replace('#/results');
  };
  const total = amountsOf(signing.map(({ highlights }) => highlights));
  return (
    <article>
      <Title>{refs.length > 0 ? `Read ${plural(refs.length, 'request')}` : 'Choose requests in the list'}</Title>
      <Await loaded={loaded}>
        {(all) =>
          refs.map((ref) => {
            const page = all[ref];
            if (!page || 'fault' in page) return page && <ErrorNote key={ref} fault={page.fault} />;
            const report = (digest: string | null): void => setDigests((old) => new Map(old).set(ref, digest));
            return <Member key={ref} page={page} report={report} drop={() => drop(ref)} />;
          })
        }
      </Await>
      {pages.every(({ action }) => digests.has(action.ref)) && signing.length > 0 && (
        <Bar
          work={work}
          aside={
            total ? (
              <strong>
                <Text>{`In all: ${total}`}</Text>
              </strong>
            ) : (
              'You sign the digest of each.'
            )
          }
        >
          <Button work={work} look="primary" about={String(signing.length)} job={approve}>
            Approve {plural(signing.length, 'request')}
          </Button>
        </Bar>
      )}
    </article>
  );
}
