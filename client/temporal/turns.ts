import pLimit, { type LimitFunction } from 'p-limit';
import { messageOf } from '../../domain/base/fault.js';

// Many callers on one chain. Those in one process take turns, and those in many queue: see overflow.ts.

/** A run takes ten updates at a time, and an eleventh makes the server abort those that wait. It buffers one query. */
const OVERFLOW = /in-flight updates|update was aborted|query buffer is full|buffered query cleared/;

export function isOverflow(error: unknown): boolean {
  return OVERFLOW.test(messageOf(error instanceof Error && error.cause ? error.cause : error));
}

/** Lets only so many calls to each chain be under way. */
export class Turns {
  private readonly byChain = new Map<string, LimitFunction>();

  constructor(private readonly atOnce: number) {}

  async take<T>(requirement: string, call: () => Promise<T>): Promise<T> {
    const limit = this.byChain.get(requirement) ?? pLimit(this.atOnce);
    this.byChain.set(requirement, limit);
    try {
      return await limit(call);
    } finally {
      if (limit.activeCount + limit.pendingCount === 0) this.byChain.delete(requirement);
    }
  }
}
