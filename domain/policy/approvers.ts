import type { Capability } from './policy.js';
import type { Hold } from '../chain/records.js';

/** Who answers a `review`. A delegator is passed over, or an agent could review its own work through a subtask. */
export function reviewerOf(lineage: readonly { owner: string; delegated: boolean }[]): string | undefined {
  return lineage.find(({ delegated }) => !delegated)?.owner;
}

export const isForRole = ({ role, escalatedTo }: Hold, own: string): boolean =>
  role === undefined || role === own || escalatedTo === own;

export function mayAnswer(
  hold: Hold,
  person: { name: string; role: string; can: readonly Capability[] },
  { actor, reviewer }: { actor: string; reviewer: string | undefined },
): boolean {
  if (person.name === actor || !isForRole(hold, person.role)) return false;
  return person.can.includes('approve') || (hold.class === 'review' && person.name === reviewer);
}
