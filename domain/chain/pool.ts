import type { Pool } from '../config/config.js';
import type { Seat, Task } from './task-records.js';
import { isOpen, type State } from './state.js';
import { later } from '../base/time.js';

// Capacity: one pool's slots, shared by all requirements. A slot authorizes no action.

export const POOL_WORKFLOW = 'pool';
export const SEAT_UPDATE = 'seat';

export function poolWorkflowId(name: string): string {
  return `countersign-pool/${name}`;
}

/** What a chain wants for one of its tasks. `take` also renews a lease; `check` changes nothing. */
export type SeatWish = 'take' | 'check' | 'free';

export interface SeatRequest {
  wish: SeatWish;
  /** REQUIREMENT/TASK. */
  holder: string;
  /** The pool's settings as they are now; absent once the configuration no longer has it. */
  settings?: Pool;
}

export interface PoolState {
  settings: Pool;
  /** In the order of asking. Those with a lease are admitted, and the rest are queued. */
  places: { holder: string; until?: string; overLimit?: boolean }[];
}

/** Drops lapsed leases and admits from the head of the queue. Returns the holders whose standing changed. */
export function advance(pool: PoolState, now: string): string[] {
  const { limit, mode, lease } = pool.settings;
  const lapsed = pool.places.filter(({ until }) => until !== undefined && until <= now);
  pool.places = pool.places.filter((place) => !lapsed.includes(place));
  const queued = pool.places.filter(({ until }) => until === undefined);
  const free = Math.max(0, limit - (pool.places.length - queued.length));
  const admitted = mode === 'observe' ? queued : queued.slice(0, free);
  for (const [index, place] of admitted.entries()) {
    Object.assign(place, { until: later(now, lease), overLimit: index >= free || undefined });
  }
  return [...lapsed, ...admitted].map(({ holder }) => holder);
}

/** Carries out a request. Returns its holder's seat, and the other holders whose standing changed. */
export function serveSeat(
  pool: PoolState,
  { wish, holder, settings }: SeatRequest,
  now: string,
): { seat: Omit<Seat, 'pool'>; changed: string[] } {
  pool.settings = settings ?? pool.settings;
  const changed = advance(pool, now);
  const held = pool.places.find((place) => place.holder === holder);
  if (wish === 'free') pool.places = pool.places.filter((place) => place !== held);
  if (wish === 'take' && !held) pool.places.push({ holder });
  if (wish === 'take' && held?.until) held.until = later(now, pool.settings.lease);
  changed.push(...advance(pool, now));
  return { seat: seatOf(pool, holder), changed: changed.filter((other) => other !== holder) };
}

function seatOf({ places }: PoolState, holder: string): Omit<Seat, 'pool'> {
  const place = places.find((other) => other.holder === holder);
  if (!place) return { state: 'freed' };
  if (place.until) return { state: 'admitted', until: place.until, overLimit: place.overLimit };
  return { state: 'queued', position: places.filter(({ until }) => !until).indexOf(place) + 1 };
}

/** What a chain owes a task's pool: a report, a cancellation or the requirement's closing gives the slot back. */
export function wishFor(state: State, { seat, state: standing }: Task): SeatWish | undefined {
  if (!seat || seat.state === 'freed') return undefined;
  if (standing !== 'active' || !isOpen(state)) return 'free';
  return seat.state === 'asked' ? 'take' : undefined;
}
