import { readInstallation } from '../../home/installation.js';
import { Ledger } from '../../store/ledger.js';
import { openStore } from '../../store/open.js';
import type { Chains } from './chains.js';
import type { Signer } from '../signer.js';

/** An installation's store and Temporal, each opened on first use: a command that needs neither starts quickly. */
export class Backend {
  private opened: { ledger?: Promise<Ledger>; chains?: Promise<Chains> } = {};

  constructor(
    readonly home: string,
    private readonly env: NodeJS.ProcessEnv = process.env,
  ) {}

  ledger(): Promise<Ledger> {
    return this.once('ledger', async () => new Ledger(await openStore(this.home, this.env)));
  }

  chains(): Promise<Chains> {
    return this.once('chains', async () => (await import('./chains.js')).Chains.open(this.home, this.env));
  }

  async close(): Promise<void> {
    const { ledger, chains } = this.opened;
    this.opened = {};
    await Promise.allSettled([ledger?.then(({ store }) => store.close()), chains?.then((open) => open.close())]);
  }

  /** A failure to open is not kept, so a client made before `up` works once `up` runs. */
  private once<K extends 'ledger' | 'chains'>(
    part: K,
    open: () => NonNullable<Backend['opened'][K]>,
  ): NonNullable<Backend['opened'][K]> {
    const known = this.opened[part];
    if (known) return known;
    readInstallation(this.home);
    const opening = open();
    this.opened[part] = opening;
    opening.catch(() => delete this.opened[part]);
    return opening;
  }
}

/** A backend, used in one principal's name. */
export interface Session {
  backend: Backend;
  signer: Signer;
  /** Ends the waits of a caller who has gone away. */
  signal?: AbortSignal;
}
