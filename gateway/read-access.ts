import type { Transport } from '../client/client.js';
import { ReadAccess } from '../client/read-access.js';
import type { Backend } from '../client/temporal/session.js';
import { rowOf } from '../client/verbs/verbs.js';

/** Holds a transport's answers to what the principal may read. */
export function withReadAccess(call: Transport, backend: Backend, name: string): Transport {
  return (verb, input) => {
    const access = new ReadAccess(backend, name, (ref) => call('show', { ref, wait: '0', until: 'person' }));
    return rowOf(verb).read(access, (given) => call(verb, given), input, verb);
  };
}
