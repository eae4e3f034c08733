// An agent whose guarded function reaches the receiver and then never returns, for a test to kill in mid-call.
import { connect, guard } from '../../dist/client/index.js';

const [task, url] = process.argv.slice(2);
async function pay() {
  await fetch(url, { method: 'POST' });
  console.log('paid');
  await new Promise(() => setTimeout(() => process.exit(1), 60_000));
}
await guard(pay, { client: connect({ as: 'agent' }), task, target: 'bank:pay', key: () => 'k' })();
