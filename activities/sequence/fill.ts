import type { Fault } from '../../domain/base/fault.js';
import type { Turn } from '../../domain/chain/decide/sequences.js';
import type { Origin } from '../../domain/chain/records.js';
import { citedBy, stepNamed } from '../../domain/sequence/steps.js';
import { checkRequestSize, normalizeRequest, termsOfRequest } from '../../domain/tools/request.js';
import { storedRequest } from '../../store/requests.js';
import { fitting, readSetup, type Engine, type Frame, type Setup } from '../engine.js';
import { cleanFault, isFinal } from '../remote/preparation.js';
import { documentOf } from './prepare.js';

async function fillOne(
  engine: Engine,
  setup: Setup,
  { origin, name, results }: Turn,
): Promise<Origin | { fault: Fault }> {
  const { content } = engine.ledger;
  const document = await documentOf(engine, origin);
  const step = stepNamed(document, name);
  const cited = results.filter((one) => step && citedBy(step).includes(one.step));
  const hashes = await Promise.all(
    cited.map(async (one) => [one.step, one.resultAt ?? (await content.put(one.result))] as const),
  );
  const { ref, actor, via, at, command, item } = origin;
  const own = {
    ref: `${ref}.${name}`,
    actor,
    via,
    at,
    command,
    item,
    step: { of: ref, name, results: Object.fromEntries(hashes) },
  };
  try {
    const { request: raw } = await storedRequest(content, { ...origin, ...own });
    checkRequestSize(raw);
    const { undoes, ...terms } = termsOfRequest(normalizeRequest(raw, setup.policy.resources));
    return { ...own, ...terms, runBy: 'engine' };
  } catch (error) {
    const fault = cleanFault(setup, error);
    if (!isFinal(fault)) throw error;
    return { fault };
  }
}

/** Fills the holes of the steps whose turn has come. */
export async function fillSteps(
  engine: Engine,
  _: Frame,
  { turns }: { turns: Turn[] },
): Promise<(Origin | { fault: Fault })[]> {
  const setup = await readSetup(engine);
  return fitting(await Promise.all(turns.map((turn) => fillOne(engine, setup, turn))));
}
