import { openBrowser } from './browser.js';
import { selfSigned, signIn, startBuiltGateway, startProxy } from './inbox.js';
import { startStack } from '../stack.js';

const rules = [
  {
    id: 'refund',
    target: 'api:/refunds',
    decision: 'approval',
    amendable: ['json.amount'],
    message: 'a refund needs a manager',
  },
  { id: 'brief', target: 'api:/status/429', decision: 'approval', ttl: '5s' },
  { id: 'guard', target: '*:**guarded*', decision: 'approval', message: 'it needs a manager' },
  { id: 'bad', target: 'api:/status/422', decision: 'approval' },
  { id: 'pair', target: 'api:/pair', decision: 'approval', approvers: { count: 2 } },
];

/** An installation, its gateway and a manager's tab. With `tls` the tab comes through a proxy that `publicUrl` names. */
export async function startStage(kind, { tls = false } = {}) {
  const outcomes = [{ when: 'result.status == 429', is: 'not_run' }];
  const configFor = ({ receiver }) => ({ rules, resources: { api: { type: 'http', url: receiver.url, outcomes } } });
  const stack = await startStack({ config: configFor });
  const [gateway, browser] = await Promise.all([startBuiltGateway(stack.env), openBrowser(kind)]);
  const proxy = tls ? await startProxy(gateway.url, '/cs', selfSigned(stack.dir)) : undefined;
  if (proxy) stack.configure({ ...configFor(stack), publicUrl: proxy.url });
  await stack.add('director', 'manager');
  const tab = (name, options) =>
    signIn(browser, (proxy ?? gateway).url, stack.home, name, { ignoreHTTPSErrors: tls, ...options });
  let orders = 1000;
  return {
    stack,
    tab,
    page: await tab('manager'),
    refund: (task, amount, more) =>
      stack.post(task, '/refunds', {
        args: { method: 'POST', json: { order: `A-${++orders}`, amount, currency: 'eur' } },
        ...more,
      }),
    /** Closes every requirement that has something waiting, so that the next test finds the list empty. */
    async clear() {
      const ids = (await stack.as('manager').inbox()).map(({ ref }) => ref.split('/')[0]);
      for (const id of new Set(ids))
        await stack
          .as('manager')
          .closeRequirement({ id })
          .catch(() => undefined);
    },
    async stop() {
      await Promise.all([browser.close(), gateway.stop(), proxy?.stop()]);
      await stack.stop();
    },
  };
}
