import type { CommandOf, Proposal, Signed } from '../domain/chain/commands.js';
import { CountersignError } from '../domain/base/fault.js';
import { isObject, jsonBytes, type Json, type JsonObject } from '../domain/base/json.js';
import { limits } from '../domain/base/limits.js';
import type { Origin } from '../domain/chain/records.js';
import { parseRef } from '../domain/base/refs.js';
import type { RawRequest } from '../domain/tools/request.js';
import type { Content } from './content.js';

// Requests and results are too large for a chain's state, which holds only their hashes.

export async function requestOf(content: Content, { tool, target, args, argsAt }: Proposal): Promise<RawRequest> {
  const found = argsAt ? await content.get<unknown>(argsAt) : (args ?? {});
  if (!isObject(found))
    throw new CountersignError('invalid_input', 'the arguments are not an object', 'Send a JSON object.');
  return { tool, target, args: found as JsonObject };
}

/** The request of an action as its actor spelt it, with the signed command that holds it. */
export async function storedRequest(
  content: Content,
  origin: Origin,
): Promise<{ command: Signed<CommandOf<'act'>>; request: RawRequest }> {
  const command = await content.getShared<Signed<CommandOf<'act'>>>(origin.command);
  const { type, by, requirement, actions } = command.body;
  const proposal = type === 'act' && by === origin.actor ? actions[origin.item] : undefined;
  const { requirement: id, task, key } = parseRef(origin.ref);
  if (!proposal || requirement !== id || proposal.task !== task || proposal.key !== key) {
    throw new CountersignError('internal', `the stored command is not that of ${origin.ref}`, 'Cancel the action.');
  }
  return { command, request: { ...(await requestOf(content, proposal)), runBy: origin.runBy } };
}

/** A small value as it is, or else the hash under which it is now stored. */
export async function inlineOrStored(
  content: Content,
  value: Json | undefined,
): Promise<{ value?: Json; at?: string }> {
  return jsonBytes(value) <= limits.inlineResultBytes ? { value } : { at: await content.put(value) };
}
