/**
 * An action is counted as unknown if any try of it needed a person to say what happened. A try with no outcome at all
 * lost its worker, so it is a fault's doing even if the receiver would not have answered.
 */
export function unknowns({ actions, requests, deliveries = [] }) {
  const arrived = new Set(deliveries.map((one) => `${one.ref}#${one.try}`));
  const tries = actions.flatMap(({ ref, tries }) => tries.map((one) => ({ ref, ...one })));
  const neverSent = tries.filter(
    (one) => (one.outcome?.state ?? 'unknown') === 'unknown' && !arrived.has(`${one.ref}#${one.try}`),
  ).length;
  const mute = new Set(requests.filter(({ args }) => ['none', 504].includes(args.json.answer)).map(({ key }) => key));
  const unknown = actions.filter(({ tries }) => tries.some(({ outcome }) => !outcome || outcome.state === 'unknown'));
  const recorded = unknown.filter(({ tries }) => tries.every(({ outcome }) => outcome));
  const byReceiver = recorded.filter(({ ref }) => mute.has(ref.split('/')[2])).length;
  return {
    share: unknown.length / requests.length,
    byReceiver,
    byFault: unknown.length - byReceiver,
    tries: tries.length,
    neverSent,
  };
}
