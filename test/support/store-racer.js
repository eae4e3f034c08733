// Puts its own name under each of COUNT names when told to go, and reports the ones that it won.
import { once } from 'node:events';
import { openStore } from '../../dist/store/open.js';

const [self, count] = process.argv.slice(2);
process.send('ready');
await once(process, 'message');
const store = await openStore('unused');
const names = Array.from({ length: Number(count) }, (_, index) => `try ${index}`);
const value = Buffer.from(self.repeat(20_000));
const results = [];
for (const name of names) {
  const won = await store.putIfAbsent('claims', name, value);
  const read = Buffer.from(await store.get('claims', name)).toString();
  results.push({ won, first: read[0], whole: read === read[0].repeat(20_000) });
}
await store.close();
process.send(results, () => process.disconnect());
