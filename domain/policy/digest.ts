import { hashOf } from '../base/hash.js';
import type { Subject } from '../tools/subject.js';

/** What a person signs: the subject, and the rules that hold it. */
export function digestOf(subject: Subject, holdKeys: readonly string[]): string {
  return hashOf({ subject, holds: [...holdKeys].sort() });
}
