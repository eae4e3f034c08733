// How the approval of a sequence reaches its steps.

import { canonical, hashOf } from '../base/hash.js';
import { isObject } from '../base/json.js';
import type { Approval, ChainFacts, Origin } from '../chain/records.js';
import { digestOf } from '../policy/digest.js';
import type { Preparation, Subject } from '../tools/subject.js';

/** A step's hold, as the digest of its sequence covers it. */
export const keyInSequence = (step: string, key: string): string => `${step}: ${key}`;

/** What the approvers of a sequence saw at a step's target, if it was looked at. */
export function seenOf({ sequence }: Pick<ChainFacts, 'sequence'>): Preparation | undefined {
  const [resolution, observed] = [sequence?.subject.resolution, sequence?.subject.observed].map((byStep) =>
    sequence && byStep && Object.hasOwn(byStep, sequence.step) ? byStep[sequence.step] : undefined,
  );
  if (!isObject(resolution) || !isObject(observed)) return undefined;
  return { resolution, observed, targets: [], commit: {}, read: false, locks: [] };
}

/** A step's subject with its target as those approvers saw it. */
export function asSeen(grounds: Pick<ChainFacts, 'sequence'>, subject: Subject): Subject {
  const { resolution, observed } = seenOf(grounds) ?? subject;
  return { ...subject, resolution, observed };
}

/** The approvals of its sequence that cover one hold of a step. */
export function inheritedApprovals(grounds: ChainFacts, subject: Subject, key: string): Approval[] {
  const { sequence } = grounds;
  if (!sequence || canonical(asSeen(grounds, subject)) !== canonical(subject)) return [];
  return sequence.approvals.filter(
    ({ holds, digest }) =>
      holds.includes(keyInSequence(sequence.step, key)) && digest === digestOf(sequence.subject, holds),
  );
}

/** Whether what was approved is the very document that a step comes from. */
export function isSequenceOf(
  { subject, step }: NonNullable<ChainFacts['sequence']>,
  origin: Origin,
  document: unknown,
): boolean {
  return subject.ref === origin.step?.of && step === origin.step.name && subject.args === hashOf(document);
}
