import { locateHome } from '../home/location.js';
import { directTransport, verbsOver, type Verbs } from './client.js';
import { Backend } from './session.js';
import { localSigner } from './signer.js';

/** Where to find Countersign, and who you are to it. */
export interface ConnectOptions {
  /** The installation's folder. Default: `COUNTERSIGN_HOME`, else `~/.countersign`. */
  home?: string;
  /** The principal whose local key signs. Default: `COUNTERSIGN_AS`, else the only key that could. */
  as?: string;
  /** Stands in for `process.env`, for all of these defaults and for Temporal's own variables. */
  env?: Record<string, string | undefined>;
}

/** A connection to Countersign. */
export interface Client extends Verbs {
  /** Lets go of its connections. */
  close(): Promise<void>;
}

/** Makes a client. Nothing is opened until the first call. */
export function connect({ env = process.env, ...options }: ConnectOptions = {}): Client {
  const home = locateHome(options.home ?? (env.COUNTERSIGN_HOME || undefined));
  const backend = new Backend(home, env);
  const signer = localSigner(home, options.as ?? (env.COUNTERSIGN_AS || undefined));
  return { ...verbsOver(directTransport({ backend, signer })), close: () => backend.close() };
}
