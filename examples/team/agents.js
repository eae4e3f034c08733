// Scripted agents. Each has only its own key, and finds its work by itself.
import { execFileSync } from 'node:child_process';

const BRANCH = 'repo:feature/greeting';
const WAIT = '2m';

async function nextTask(client, id) {
  for (;;) {
    const ready = await client.readyTasks({ wait: WAIT });
    const task = ready.find((one) => one.id === id);
    if (task) return task.ref;
    if (ready.length === 0) throw new Error(`task ${id} never became ready`);
  }
}

/** Acts, and waits on past a manager's approval. */
async function carryOut(client, request) {
  const action = await client.act({ ...request, wait: WAIT, until: 'ended' });
  console.log(`${action.actor}: ${action.tool} ${action.target} ${action.state}`);
  if (action.state !== 'succeeded') throw new Error(`${action.ref} is ${action.state}: ${action.reason}`);
  return action;
}

const met = (criterion, ...actions) => ({ criterion, met: true, cite: actions.map(({ ref }) => ref) });

export async function developer(client, work) {
  const task = await nextTask(client, 'build');
  const edit = await carryOut(client, {
    task,
    key: 'edit',
    tool: 'file.write',
    target: 'work:greeting.txt',
    args: { content: 'Hello, friend!\n' },
  });
  execFileSync('git', ['commit', '-qam', 'Greet a friend'], { cwd: work });
  const push = await carryOut(client, {
    task,
    key: 'push',
    tool: 'git.push',
    target: BRANCH,
    args: { commit: 'HEAD' },
  });
  await client.reportTask({ task, summary: 'The new greeting is on its branch.', criteria: [met(1, edit, push)] });

  // The lead sends that back for its missing changelog, and the developer hands that part on.
  await nextTask(client, 'build');
  const subtask = 'greeting/changelog';
  await client.addTask({
    task: subtask,
    parent: task,
    goal: 'Add it to the changelog',
    assignee: 'qa',
    scope: [BRANCH],
    maxActions: 1,
  });
  await review(client, subtask);
  const criteria = [met(1, edit, push), { criterion: 2, met: true, note: `see ${subtask}` }];
  await client.reportTask({ task, summary: 'The greeting and its changelog are on the branch.', criteria });
}

export async function qa(client) {
  let task = await nextTask(client, 'changelog');
  const args = {
    path: 'CHANGELOG.md',
    edits: [{ old: '# Changes\n', new: '# Changes\n\n- A friendlier greeting.\n' }],
    message: 'Note the greeting',
  };
  const patch = await carryOut(client, { task, key: 'note', tool: 'git.patch', target: BRANCH, args });
  await client.reportTask({ task, summary: 'The changelog has its entry.', cite: [patch.ref] });

  task = await nextTask(client, 'check');
  const smoke = await carryOut(client, {
    task,
    key: 'smoke',
    tool: 'http.request',
    target: 'service:/smoke',
    args: { method: 'POST' },
  });
  await client.reportTask({ task, summary: 'The smoke test passed on the branch.', criteria: [met(1, smoke)] });
}

export async function operations(client, work) {
  const task = await nextTask(client, 'release');
  execFileSync('git', ['fetch', '-q', 'origin'], { cwd: work });
  const merge = await carryOut(client, {
    task,
    key: 'merge',
    tool: 'git.push',
    target: 'repo:main',
    args: { commit: 'origin/feature/greeting' },
  });
  const deploy = await carryOut(client, {
    task,
    key: 'deploy',
    tool: 'http.request',
    target: 'service:/deploys',
    args: { method: 'POST', json: { ref: 'main' } },
  });
  await client.reportTask({ task, summary: 'Main is merged and deployed.', criteria: [met(1, merge, deploy)] });
}

async function fromInbox(client, wanted) {
  for (
    const deadline = Date.now() + 120_000;
    Date.now() < deadline;
    await new Promise((wake) => setTimeout(wake, 200))
  ) {
    const item = (await client.inbox()).find(wanted);
    if (item) return item;
  }
  throw new Error('it never came to the inbox');
}

/** Sends a task back until its report answers every criterion, and then accepts it. */
async function review(client, task) {
  for (let read = 0; ;) {
    const { report, criteria } = await fromInbox(client, (item) => item.ref === task && item.report?.number > read);
    read = report.number;
    if (report.criteria.length === criteria.length) {
      console.log(`${task}: report ${read} accepted`);
      return client.acceptTask({ task, report: read });
    }
    console.log(`${task}: report ${read} sent back`);
    await client.reworkTask({ task, report: read, reason: report.warnings.join('; ') });
  }
}

export async function lead(client) {
  for (const task of ['build', 'check', 'release']) await review(client, `greeting/${task}`);
  await client.closeRequirement({ id: 'greeting' });
}

export async function manager(client) {
  const { ref } = await fromInbox(client, ({ state }) => state === 'waiting');
  const { digest, details } = await client.inspect({ ref });
  console.log(`manager approves ${ref}:\n${details.diff}`);
  await client.approve({ ref, digest });
}
