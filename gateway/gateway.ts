import type { Hono } from 'hono';
import type { Backend } from '../client/temporal/session.js';

/** What every part of the gateway works with. It keeps no state of its own. */
export interface Gateway {
  home: string;
  backend: Backend;
  /** The address at which it is reached: `publicUrl`, or else where it listens. No slash at the end. */
  url: () => string;
}

/** Adds one part's routes. It may return what to do when the gateway stops. */
export type Mount = (app: Hono, gateway: Gateway) => void | (() => Promise<void>);
