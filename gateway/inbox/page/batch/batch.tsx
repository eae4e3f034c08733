import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { faultOf } from '../../../../domain/base/fault.js';
import { parseRef } from '../../../../domain/base/refs.js';
import { plural } from '../../../../domain/base/text.js';
import type { ActionView } from '../../../../domain/views/views.js';
import type { ActionPage } from '../../shapes.js';
import { changesSince, Context, Headline, Standing } from '../action/action.js';
import { useApi, type Api, type Verdicts } from '../api/api.js';
import { useRead, useWork } from '../api/hooks.js';
import { Bar, Button } from '../parts/controls.js';
import { Bullets, Title, Trail } from '../parts/layout.js';
import { Await, Badge, Callout } from '../parts/status.js';
import { Findings, useSubject, WholeSubject } from '../action/subject.js';
import { Text } from '../parts/text.js';

// Several requests on one screen, each in full. They are read once, so what is signed cannot shift under the reader.

type Approval = { ref: string; digest: string };
/** What was on screen for one request. Without a digest it is left out. */
type Read = { action?: ActionView; digest?: string };
type Report = (read: Read) => void;

function Member({ page, report }: { page: ActionPage; report: Report }): JSX.Element {
  const { action, moves } = page;
  const reading = useSubject(action);
  const digest = moves.includes('approve') ? reading.digest : undefined;
  useEffect(
    () => void ((reading.value ?? reading.error) && report({ action, digest })),
    [reading.value, reading.error, digest],
  );
  return (
    <div class="member">
      <header>
        <p class="eyebrow">
          <Trail to={action.ref} />
        </p>
        <h2>
          <Headline action={action} />
        </h2>
        <Context page={page} />
      </header>
      {!moves.includes('approve') && <Callout tone="wait" title="You cannot approve this one, so it is left out" />}
      <Standing action={action} />
      <Findings action={action} />
      <WholeSubject action={action} reading={reading} />
    </div>
  );
}

function Chosen({ id, report }: { id: string; report: Report }): JSX.Element {
  const loaded = useRead<ActionPage>(`actions/${id}`, 'once');
  useEffect(() => void (loaded.error && report({})), [loaded.error]);
  return <Await loaded={loaded}>{(page) => <Member page={page} report={report} />}</Await>;
}

/** One command for each requirement. One that fails stops no other. */
async function approveAll(api: Api, approvals: Approval[]): Promise<Verdicts> {
  const requirements = new Set(approvals.map(({ ref }) => parseRef(ref).requirement));
  const sent = [...requirements].map((requirement) => {
    const own = approvals.filter(({ ref }) => parseRef(ref).requirement === requirement);
    return api
      .send(requirement, { type: 'approve', approvals: own })
      .catch((error: unknown): Verdicts => own.map(({ ref }) => ({ kind: 'refusal', ref, error: faultOf(error) })));
  });
  return (await Promise.all(sent)).flat();
}

function hasMoved(verdict: Verdicts[number]): boolean {
  return verdict.kind === 'refusal' && verdict.error.code === 'digest_mismatch';
}

function wordsOn(verdict: Verdicts[number]): [word: string, why: string | null] {
  if (verdict.kind === 'action') return [verdict.state, verdict.reason];
  if (verdict.kind === 'delivered') return ['delivered', verdict.next];
  return ['refused', hasMoved(verdict) ? 'it changed after you read it' : verdict.error.message];
}

function Changes({ before }: { before: ActionView }): JSX.Element {
  const now = useRead<ActionPage>(`actions/${before.ref}`, 'once').value?.action ?? before;
  return <Bullets items={changesSince(before, now)} />;
}

function Results({ verdicts, reads }: { verdicts: Verdicts; reads: Map<string, Read> }): JSX.Element {
  return (
    <article>
      <Title key="results">What became of them</Title>
      <ul class="card rows">
        {verdicts.map((verdict) => {
          const [word, why] = wordsOn(verdict);
          const before = reads.get(verdict.ref)?.action;
          return (
            <li>
              <div>
                <a href={`#/actions/${verdict.ref}`}>{verdict.ref}</a>
                <small>{why && <Text>{why}</Text>}</small>
                {hasMoved(verdict) && before && <Changes before={before} />}
              </div>
              <Badge word={word} />
            </li>
          );
        })}
      </ul>
    </article>
  );
}

export function BatchScreen({ chosen, done }: { chosen: string[]; done: () => void }): JSX.Element {
  const api = useApi();
  const work = useWork();
  const [refs] = useState(chosen);
  const [reads, setReads] = useState(new Map<string, Read>());
  const [verdicts, setVerdicts] = useState<Verdicts>();
  if (verdicts) return <Results verdicts={verdicts} reads={reads} />;

  const approvals = refs.flatMap((ref) => {
    const digest = reads.get(ref)?.digest;
    return digest ? { ref, digest } : [];
  });
  const approve = async (): Promise<void> => {
    setVerdicts(await approveAll(api, approvals));
    done();
  };
  return (
    <article>
      <Title>{refs.length > 0 ? `Read ${plural(refs.length, 'request')}` : 'Choose requests in the list'}</Title>
      {refs.map((ref) => (
        <Chosen key={ref} id={ref} report={(read) => setReads((old) => new Map(old).set(ref, read))} />
      ))}
      {reads.size === refs.length && approvals.length > 0 && (
        <Bar work={work} aside="You sign the digest of each.">
          <Button work={work} look="primary" job={approve}>
            Approve {plural(approvals.length, 'request')}
          </Button>
        </Bar>
      )}
    </article>
  );
}
