import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Output } from '../../../../client/verbs/verbs.js';
import type { Intent } from '../../../../domain/chain/commands.js';
import { CountersignError, errorOf, type FaultCode } from '../../../../domain/base/fault.js';
import { newId } from '../../../../domain/base/ids.js';
import { parseRef } from '../../../../domain/base/refs.js';
import { iso } from '../../../../domain/base/time.js';
import { PASS_HEADER, type Pass } from '../../shapes.js';
import { sign, type Identity } from './identity.js';

/** Longer than the gateway itself waits for a worker. */
const ANSWER_MS = 45_000;

/** What became of each action that a decision named. */
export type Verdicts = Extract<Output<'submit'>, unknown[]>;

/** The gateway no longer knows this browser's key. */
export class SignedOut extends CountersignError {}

export async function call<T>(method: 'GET' | 'POST', path: string, body?: unknown, headers = {}): Promise<T> {
  const response = await fetch(`inbox/api/${path}`, {
    method,
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(ANSWER_MS),
  }).catch(() => undefined);
  const answer: unknown = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer as T;
  const { code, detail, help = '' } = (answer ?? {}) as { code?: FaultCode; detail?: string; help?: string };
  if (code && detail) throw new (response?.status === 401 ? SignedOut : CountersignError)(code, detail, help);
  const advice = ['commands', 'brake'].includes(path)
    ? 'It may have arrived: look before you send it again.'
    : 'The page keeps trying.';
  throw new CountersignError('unavailable', 'the gateway did not answer', advice);
}

/** The gateway, in the name of this browser's key. */
export class Api {
  /** Each is called after a command, to read again what it shows. */
  readonly watchers = new Set<() => Promise<void>>();

  constructor(private readonly identity: Identity) {}

  get name(): string {
    return this.identity.name;
  }

  async call<T>(method: 'GET' | 'POST', path: string, body?: unknown): Promise<T> {
    const pass: Pass = { type: 'inbox-pass', ...this.heading(), call: `${method} ${path}` };
    return call(method, path, body, { [PASS_HEADER]: JSON.stringify(await sign(pass, this.identity)) });
  }

  /** Signs and sends a command to the requirement of `ref`. */
  async send(ref: string, intent: Intent): Promise<Verdicts> {
    const body = { ...intent, ...this.heading(), id: newId(), requirement: parseRef(ref).requirement };
    try {
      const answer = await this.call<Output<'submit'>>('POST', 'commands', await sign(body, this.identity));
      return Array.isArray(answer) ? answer : [];
    } finally {
      await this.readAgain();
    }
  }

  /** Like `send` for one thing. Throws a refusal, and gives a note if the command is held for a worker. */
  async decide(ref: string, intent: Intent): Promise<string | undefined> {
    const [verdict] = await this.send(ref, intent);
    if (verdict?.kind === 'refusal') throw errorOf(verdict.error);
    return verdict?.kind === 'delivered' ? `Delivered, not yet applied: ${verdict.next}` : undefined;
  }

  /** Signs a pause or a resumption for the control log. */
  async brake(terms: { type: 'pause' | 'resume'; principal?: string; reason?: string; general?: true }): Promise<void> {
    const request = await sign({ ...terms, ...this.heading(), id: newId() }, this.identity);
    await this.call('POST', 'brake', request).finally(() => this.readAgain());
  }

  private async readAgain(): Promise<void> {
    await Promise.race([Promise.all([...this.watchers].map((read) => read())), pause()]);
  }

  private heading() {
    return {
      version: 1,
      installation: this.identity.installation,
      by: this.identity.name,
      at: iso(Date.now()),
    } as const;
  }
}

/** With no worker, reading takes long, and should not hold back the answer to a command. */
function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 2000));
}

export const ApiContext = createContext<Api | undefined>(undefined);

export function useApi(): Api {
  const api = useContext(ApiContext);
  if (!api) throw new Error('nobody is signed in');
  return api;
}
