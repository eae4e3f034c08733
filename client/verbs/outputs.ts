import { z } from 'zod';
import { FaultRecord } from '../../domain/chain/events.js';

export const Refusal = z.object({ kind: z.literal('refusal'), ref: z.string(), error: FaultRecord });
/** One member of a batch that was refused. */
export type Refusal = z.infer<typeof Refusal> & { state?: undefined };
