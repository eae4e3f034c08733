import type { Look, Trace } from '../domain/claims.js';
import { iso } from '../domain/time.js';
import { attempt, postOf } from './attempt.js';
import { fitting, type Engine, type Frame } from './engine.js';

export async function tracesOf({ ledger, worker }: Engine, { ref, from, known, fence }: Look): Promise<Trace[]> {
  if (fence) {
    await ledger.claim({
      type: 'claim',
      version: 1,
      ticket: fence.ticket,
      at: iso(Date.now()),
      worker,
      fence: fence.ending,
    });
  }
  const traces = await ledger.traces(ref, from);
  return traces.map((trace) =>
    known.includes(trace.ticket?.receipt.signature ?? '') ? { ...trace, ticket: undefined } : trace,
  );
}

/** What the store holds of each action. Those that do not fit one step are left for the next. */
export async function look(engine: Engine, frame: Frame, { looks }: { looks: Look[] }): Promise<Trace[][]> {
  for (const { hand } of looks) if (hand) await attempt(postOf(engine, frame), hand);
  return fitting(await Promise.all(looks.map((one) => tracesOf(engine, one))));
}
