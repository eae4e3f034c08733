// What one would write on Temporal without Countersign.
import { condition, defineQuery, defineSignal, defineUpdate, proxyActivities, setHandler } from '@temporalio/workflow';

const { post } = proxyActivities({ startToCloseTimeout: '30s', heartbeatTimeout: '5s' });

/** The floor: an update that runs one activity. */
export async function bare() {
  setHandler(defineUpdate('post'), (url) => post(url));
  await condition(() => false);
}

export async function once(url) {
  return post(url);
}

/** The usual approval pattern: a workflow for each action, which waits for a signal. */
export async function approval(url) {
  let approved = false;
  setHandler(defineSignal('approve'), () => void (approved = true));
  setHandler(defineQuery('waiting'), () => !approved);
  await condition(() => approved);
  return post(url);
}
