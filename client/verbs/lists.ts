import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import pLimit from 'p-limit';
import { limits } from '../../domain/base/limits.js';
import { MANY_ASSIGNEES } from '../../domain/views/search-attributes.js';
import type { Memo } from '../../domain/chain/protocol.js';
import { requirementOf } from '../../domain/base/refs.js';
import { actionView, taskView, type TaskView } from '../../domain/views/views.js';
import type { Session } from '../temporal/session.js';
import { ListReader } from '../temporal/silent.js';
import type { Checked, Output } from './verbs.js';
import { deadlineOf } from '../temporal/watch.js';

// Questions across requirements. They start from Temporal's lists, which can lag a moment behind the chains.

const RUNNING = "ExecutionStatus = 'Running'";
const NEEDS = ['waiting', 'unknown', 'not_run', 'blocked', 'report', 'question'];
const READY_POLL_MS = 1000;

const idOf = ({ workflowId }: WorkflowExecutionInfo): string => requirementOf(workflowId) ?? workflowId;
const memoOf = ({ memo }: WorkflowExecutionInfo): Memo | undefined => memo?.countersign as Memo | undefined;

export function needing(...needs: string[]): string {
  return `${RUNNING} AND CountersignNeeds IN (${needs.map((need) => `'${need}'`).join(', ')})`;
}

/** Runs `each` for every chain in a list, a few at a time. */
export function across<T>(
  chains: WorkflowExecutionInfo[],
  each: (id: string, info: WorkflowExecutionInfo) => Promise<T>,
): Promise<T[]> {
  const limit = pLimit(limits.updatesInFlight);
  return Promise.all(chains.map((info) => limit(() => each(idOf(info), info))));
}

export async function listRequirements(
  { backend }: Session,
  { limit }: Checked<'listRequirements'>,
): Promise<Output<'listRequirements'>> {
  const chains = await (
    await backend.chains()
  ).list("ExecutionStatus IN ('Running', 'Completed', 'Terminated')", limit);
  return chains.flatMap((info) => {
    const { CountersignState: [state] = [], CountersignNeeds: needs = [] } = info.searchAttributes as Record<
      string,
      string[] | undefined
    >;
    const goal = memoOf(info)?.goal;
    if (goal === undefined || !state) return [];
    const terminated = info.status.name === 'TERMINATED';
    return {
      id: idOf(info),
      goal,
      state: terminated ? 'terminated' : state,
      needs,
      startedAt: info.startTime.toISOString(),
    };
  });
}

/** A chain's memo usually holds its part of the inbox, so that this costs no query and works while workers are down. */
export async function inbox({ backend }: Session, { limit }: Checked<'inbox'>): Promise<Output<'inbox'>> {
  const chains = await backend.chains();
  const reader = new ListReader(chains);
  const parts = await across(await chains.list(needing(...NEEDS), limit), async (id, info) => {
    const { actions = [], tasks = [] } =
      memoOf(info)?.inbox ?? (await reader.read(id, { actions: 'inbox', tasks: 'inbox' })) ?? {};
    return [...actions.map(actionView), ...tasks.map((task) => taskView(id, task, actions))];
  });
  return reader.finish(parts.flat().slice(0, limit));
}

export async function readyTasks(
  { backend, signer, signal }: Session,
  { wait }: Checked<'readyTasks'>,
): Promise<TaskView[]> {
  const deadline = deadlineOf(wait);
  const { name } = await signer(['act']);
  const chains = await backend.chains();
  for (;;) {
    const reader = new ListReader(chains);
    const parts = await across(
      await chains.list(`${RUNNING} AND CountersignReady IN ('${name}', '${MANY_ASSIGNEES}')`),
      async (id) => {
        const { tasks = [], actions = [] } = (await reader.read(id, { tasks: 'all', actions: 'unresolved' })) ?? {};
        return tasks
          .filter(({ assignee }) => assignee === name)
          .map((task) => taskView(id, task, actions))
          .filter(({ ready }) => ready);
      },
    );
    const ready = parts.flat().sort((a, b) => a.addedAt.localeCompare(b.addedAt));
    if (ready.length > 0 || Date.now() >= deadline || signal?.aborted) return reader.finish(ready);
    await sleep(Math.min(READY_POLL_MS, deadline - Date.now()));
  }
}
