import { matchesGlob } from '../base/glob.js';
import { matchesTarget } from '../policy/pattern.js';
import { descriptorOf } from '../tools/tools.js';
import type { ResourceTypes } from '../tools/resources.js';
import type { Row } from './row.js';

/** What narrows a list, apart from a condition. `since` and `until` are instants. */
export interface Filter {
  requirement?: string;
  actor?: string;
  session?: string;
  state?: string;
  tool?: string;
  target?: string;
  decidedBy?: string;
  held?: boolean;
  since?: string;
  until?: string;
}

/** The fields that a filter gives exactly. */
export const exactFields = ['requirement', 'actor', 'session', 'state'] as const;

/** A target matches as it would for a rule that holds: in every spelling that a receiver may treat alike. */
function hasTarget({ tool, resource, target }: Row, pattern: string): boolean {
  const type = descriptorOf(tool)?.resource.type;
  return matchesTarget(pattern, target, type ? ({ [resource]: type } as ResourceTypes) : {}, true);
}

export function passes(row: Row, filter: Filter): boolean {
  const { tool, target, decidedBy, held, since, until } = filter;
  return (
    exactFields.every((field) => filter[field] === undefined || filter[field] === row[field]) &&
    (held === undefined || row.held === held) &&
    (!decidedBy || row.decidedBy.includes(decidedBy)) &&
    (!since || row.requestedAt >= since) &&
    (!until || row.requestedAt < until) &&
    (!tool || matchesGlob(tool, row.tool)) &&
    (!target || hasTarget(row, target))
  );
}
