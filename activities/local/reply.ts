import type { Answer } from '../../domain/chain/protocol.js';
import type { Engine, Frame } from '../engine.js';

export interface Reply {
  /** The command as it arrived. */
  payload: unknown;
  answer: Answer;
}

export async function reply({ ledger }: Engine, _: Frame, { replies }: { replies: Reply[] }): Promise<null> {
  await Promise.all(replies.map(({ payload, answer }) => ledger.reply(payload, answer)));
  return null;
}
