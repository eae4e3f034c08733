import { runningTry } from '../../domain/chain/action.js';
import { limits } from '../../domain/base/limits.js';
import type { Action } from '../../domain/chain/records.js';
import { parseRef } from '../../domain/base/refs.js';
import type { ActionView } from '../../domain/views/views.js';
import { compact } from '../../home/signatures.js';
import { inlineOrStored } from '../../store/requests.js';
import { propose, type Proposed } from './actions.js';
import { follow, gather, isAtRest, orThrow, present } from '../temporal/reading.js';
import { send, type Session } from '../temporal/session.js';
import type { Checked, Output } from './verbs.js';
import { deadlineOf } from '../temporal/watch.js';

// Actions that the caller runs. A try is handed to the one command that asked for it, so a repeat gets no receipt.

export async function take(session: Session, { wait, until, ...request }: Checked<'take'>): Promise<Output<'take'>> {
  const deadline = deadlineOf(wait);
  for (let asking = request; ;) {
    const [{ ref, found, command, joined }] = (await propose(session, [{ ...asking, runBy: 'caller' }], undefined)) as [
      Proposed,
    ];
    const isMine = (action: Action): boolean =>
      command !== undefined && (runningTry(action)?.taker ?? action.taker) === command;
    const isHanded = (action: Action): boolean => isMine(action) && runningTry(action)?.dispatch !== undefined;
    const awaitsCaller = (action: Action): boolean => action.block?.kind === 'caller';

    // A try that is on its way to us is always waited for: nobody else could run it.
    const settled = await follow(
      session,
      [found],
      (action) => !isMine(action) || isHanded(action),
      Date.now() + limits.answerMs,
    );
    const done = (action: Action): boolean => isHanded(action) || awaitsCaller(action) || isAtRest(action, until);
    const action = orThrow((await follow(session, settled, done, deadline))[0]);
    if (!awaitsCaller(action) || session.signal?.aborted || (asking !== request && Date.now() >= deadline)) {
      const receipt = isHanded(action) ? runningTry(action)?.receipt : undefined;
      return { action: { ...(await present(session, action)), joined }, receipt: receipt ? compact(receipt) : null };
    }
    asking = { ...request, key: parseRef(ref).key };
  }
}

export async function finish(session: Session, { result, ...report }: Checked<'finish'>): Promise<ActionView> {
  const { value, at } = await inlineOrStored((await session.backend.ledger()).content, result);
  const answer = await send(session, parseRef(report.ref).requirement, {
    type: 'finish',
    ...report,
    result: value,
    resultAt: at,
  });
  return present(session, orThrow((await gather(session, [report.ref], answer))[0]));
}
