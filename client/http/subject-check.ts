import { digestOf } from '../../domain/policy/digest.js';
import { CountersignError } from '../../domain/base/fault.js';
import { hashOf } from '../../domain/base/hash.js';
import type { SubjectView } from '../../domain/views/views.js';

/** A gateway could show an approver one thing and the digest of another, were it not for this check. */
export function checkSubject(ref: string, view: SubjectView): SubjectView {
  const { subject, details, digest } = view;
  const holds = view.holds.map(({ key }) => key);
  const bound =
    !subject ||
    (subject.ref === ref &&
      subject.actor === view.actor &&
      subject.tool === view.tool &&
      subject.targets[0] === view.target &&
      subject.args === hashOf(view.args) &&
      subject.details === (details && hashOf(details)));
  const proven = subject !== undefined && digest === digestOf(subject, holds);
  if (view.ref !== ref || !bound || (subject && holds.length > 0 && !proven)) {
    const message = `what the gateway shows of ${ref} does not match its digest`;
    throw new CountersignError('digest_mismatch', message, 'Do not approve it.');
  }
  // While nothing holds it there is nothing to approve, so a digest that cannot be checked is not offered.
  return proven ? view : { ...view, digest: null };
}
