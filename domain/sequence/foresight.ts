// What can be known of a step before the steps ahead of it have run.

import { holesIn } from '../base/template.js';
import type { Config } from '../config/config.js';
import { readsAny } from '../policy/unsettled.js';
import { isRead, targetsOf, type Request } from '../tools/request.js';
import { splitTarget } from '../tools/target.js';
import { descriptorOf } from '../tools/tools.js';

function mayChange(resources: Config['resources'], earlier: Request, later: Request): boolean {
  if (isRead(resources, earlier)) return false;
  const { reach } = descriptorOf(earlier.tool).resource;
  if (reach === 'machine') return descriptorOf(later.tool).resource.folder !== undefined;
  const nameOf = (target: string): string => (reach === 'resource' ? splitTarget(target).resource : target);
  return targetsOf(earlier).some((one) => targetsOf(later).map(nameOf).includes(nameOf(one)));
}

/** Whether its target can be looked at now, and must then still be the same when its turn comes. */
export function canLookAt({ resources }: Config, request: Request, holes: string[], earlier: Request[]): boolean {
  const { resource, path } = splitTarget(request.target);
  const settings = resources[resource];
  if (!settings || settings.taskQueue || earlier.some((one) => mayChange(resources, one, request))) return false;
  return holes.every(
    (hole) => hole.startsWith('args.') && descriptorOf(request.tool).looksPast?.(hole, path, settings),
  );
}

/** The facts that a hole points at, or whose source an earlier step writes to. */
export function unsettledFacts({ facts, resources }: Config, holes: string[], earlier: Request[]): string[] {
  const written = earlier.flatMap((one) => (isRead(resources, one) ? [] : splitTarget(one.target).resource));
  return Object.entries(facts).flatMap(([name, { read, args = {}, when }]) => {
    const isOpen = [...holesIn([read, args]), when].some((expression) => readsAny(expression, holes));
    return isOpen || written.includes(splitTarget(read).resource) ? `facts.${name}` : [];
  });
}
