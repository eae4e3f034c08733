import { listActions } from './action-list.js';
import { abandon, act, actAll, cancel, inspect, observe, show } from './actions.js';
import { finish, take } from './caller.js';
import { explain } from './explain.js';
import { giveGrant, listGrants, revokeGrant } from './grants.js';
import { inbox, listRequirements, readyTasks } from './lists.js';
import { pause, resume } from './pause.js';
import type { Session } from '../temporal/session.js';
import { approve, approveAll, reject, retry, settle, submit } from './signals.js';
import type { Checked, Output, VerbName } from './verbs.js';
import * as work from './work.js';

/** Each verb, carried out on Temporal and the store. */
export const direct: { [V in VerbName]: (session: Session, input: Checked<V>) => Promise<Output<V>> } = {
  ...work,
  ...{ listRequirements, readyTasks, inbox },
  ...{ act, actAll, show, inspect, cancel, abandon, observe, take, finish },
  ...{ approve, approveAll, reject, settle, retry, submit },
  ...{ giveGrant, revokeGrant, listGrants },
  ...{ explain, listActions },
  ...{ pause, resume },
};
