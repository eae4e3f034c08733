import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Installation, within } from '../../bench/installation.js';

const chaos = (name) => new URL(`../../bench/chaos/${name}`, import.meta.url);

/** An installation with the resources and rules that the stories need. */
export class Stage extends Installation {
  app = join(this.dir, 'app');

  async start() {
    this.env.NODE_OPTIONS = `--import=${new URL('nameless.js', import.meta.url)}`;
    mkdirSync(this.app);
    const [receiver] = await Promise.all([this.spawn(chaos('receiver.js')), this.startServer()]);
    this.url = receiver.hello.url;
    this.configure();
    await this.startWorker();
    return this;
  }

  async startWorker() {
    this.worker = await this.spawn(chaos('worker.js'));
  }

  configure(change) {
    super.configure({
      approvalTtl: '3650d',
      resources: {
        api: { type: 'http', url: this.url },
        watched: { type: 'http', url: this.url, lookup: { path: '/{key}' } },
        busy: { type: 'http', url: this.url, autoRetry: { max: 1, backoff: '1s' } },
        nobody: { type: 'http', url: this.url, taskQueue: 'unserved' },
        app: { type: 'files', root: '../app' },
        fn: { type: 'caller' },
      },
      facts: { charge: { for: 'api:/checked', read: 'api:/charge', keep: ['open'] } },
      rules: [
        { id: 'checked', target: 'api:/checked', when: '!facts.charge.open', decision: 'deny' },
        { id: 'once', target: 'api:/once', limit: { max: 1 }, decision: 'approval' },
        { id: 'amendable', target: 'api:/amendable', decision: 'approval', amendable: ['json.amount'] },
        { id: 'urgent', target: 'api:/urgent', decision: 'approval', escalate: { after: '1s', to: 'manager' } },
        { id: 'guarded', target: '*:guarded*', decision: 'approval' },
        { id: 'brief', target: '*:brief', decision: 'approval', ttl: '2s' },
        { id: 'forbidden', target: '*:forbidden', decision: 'deny' },
      ],
      pools: { builds: { limit: 1 } },
      ...change,
    });
  }

  /** Has the worker kill itself when a try next gets to `point`. */
  async trap(point) {
    this.worker.send({ trap: { signal: 'SIGKILL', point } });
    await once(this.worker, 'message');
  }

  /** `json` tells the receiver how to answer. */
  request(task, key, target, json = {}) {
    return { task, key, tool: 'http.request', target, args: { method: 'POST', json: { key, ...json } } };
  }

  post(task, key, target, json, more) {
    return this.as('agent').act({ ...this.request(task, key, target, json), ...more });
  }

  approve({ ref, digest }) {
    return this.as('manager').approve({ ref, digest, wait: '0' });
  }

  async until(read, what) {
    const value = await within(60_000, read);
    if (!value) throw new Error(`gave up waiting for ${what}`);
    return value;
  }

  reaches({ ref }, state) {
    return this.until(async () => (await this.as('agent').show({ ref })).state === state, `${ref} to be ${state}`);
  }

  sealed(id) {
    const read = async () => (await (await this.backend.chains()).read(id, { journal: true })).journal.events;
    return this.until(async () => (await read()).length === 0, `the journal of ${id} to be sealed`);
  }
}
