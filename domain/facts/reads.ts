import type { Json } from '../base/json.js';
import type { Need } from './needs.js';

// What a chain, its workers and the store say to each other about reading facts.

/** Reads facts for a dispatch that runs on another task queue than their source. */
export const FACTS_WORKFLOW = 'facts';

/** What one action needs of one resource. */
export interface SourceRead {
  resource: string;
  taskQueue?: string;
  needs: Need[];
}

/** What became of a need. `of` is the hash of the need and of the declaration that it was read by. */
export type Answered = { of: string } & ({ at: string; value: Json } | { trouble: string });
