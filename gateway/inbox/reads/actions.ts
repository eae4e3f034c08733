import { z } from 'zod';
import { gather, present } from '../../../client/temporal/reading.js';
import { errorOf, faultOf } from '../../../domain/base/fault.js';
import { limits } from '../../../domain/base/limits.js';
import { Ref } from '../../../domain/base/names.js';
import { parseRef } from '../../../domain/base/refs.js';
import { validate } from '../../../domain/base/validate.js';
import { amendableIn, amendableUnder, whyFixed } from '../../../domain/chain/amendment.js';
import { isManager, movesOn } from '../moves.js';
import type { ActionPage, BatchPage, Content } from '../shapes.js';
import { configIfSound, highlighter } from './highlights.js';
import { settingsIn, type Visit } from './visit.js';

const Refs = z.array(Ref).max(limits.batchActions);

type Member = [ref: string, page: BatchPage[string]];

/** One query serves all the actions of a requirement. */
async function pagesIn({ viewer, session, access }: Visit, id: string, refs: string[]): Promise<Member[]> {
  const reading = await (await session.backend.chains()).read(id, { tasks: 'all', actions: refs });
  const [all, settings] = await Promise.all([gather(session, refs, reading), settingsIn(session, id, reading)]);
  const highlight = highlighter(session.backend);
  const pageOf = async (ref: string, found = all[refs.indexOf(ref)]): Promise<ActionPage> => {
    if (!found || 'fault' in found)
      throw found && (await access.has(ref, 'inHand')) ? errorOf(found.fault) : access.refuse(ref);
    const action = (await access.action(await present(session, found))) ?? access.refuse(ref);
    const { lineage, ended } = settings(ref);
    const moves = movesOn(action, viewer, { lineage, ended });
    const mayAmend =
      moves.includes('approve') && isManager(viewer) && !whyFixed({ ...action, runBy: found.origin.runBy });
    const amendable = mayAmend
      ? amendableUnder(action.holds, amendableIn(configIfSound(session.backend)?.rules ?? []))
      : [];
    const highlights = await highlight(found.origin, action.findings);
    return { action, highlights, goal: lineage[0]?.goal, ended, moves, amendable };
  };
  return Promise.all(refs.map(async (ref) => [ref, await pageOf(ref).catch(asFault)]));
}

const asFault = (error: unknown): BatchPage[string] => ({ fault: faultOf(error) });

export async function batchPage(visit: Visit, given: unknown): Promise<BatchPage> {
  const refs = validate(Refs, given, 'the batch');
  const parts = [...new Set(refs.map((ref) => parseRef(ref).requirement))].map((id) => {
    const own = refs.filter((ref) => parseRef(ref).requirement === id);
    return pagesIn(visit, id, own).catch((error: unknown) => own.map((ref): Member => [ref, asFault(error)]));
  });
  return Object.fromEntries((await Promise.all(parts)).flat());
}

export async function actionPage(visit: Visit, ref: string): Promise<ActionPage> {
  const page = (await batchPage(visit, [validate(Ref, ref, 'the ref')]))[ref] as BatchPage[string];
  if ('fault' in page) throw errorOf(page.fault);
  return page;
}

export async function contentOf({ verbs }: Visit, ref: string): Promise<Content> {
  const { args, details } = await verbs.inspect({ ref });
  return { args, details };
}
