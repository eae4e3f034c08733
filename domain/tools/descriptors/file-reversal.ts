// A file tool with `undo` runs only while its files are as that action left them. A write then restores what it displaced.

import { z } from 'zod';
import type { JsonObject } from '../../base/json.js';
import { Ref } from '../../base/names.js';
import type { Reversal } from '../descriptor.js';
import type { Part } from '../subject.js';
import { TransferArgs } from './files.js';

const putBack = (target: string, { displaced }: JsonObject): Part => ({
  tool: displaced ? 'file.write' : 'file.delete',
  target,
  args: {},
});

export const restoring: Reversal = {
  args: z.strictObject({ undo: Ref }),
  of: ({ targets: [target = ''], result }) => [putBack(target, result)],
};

export const movingBack: Reversal = {
  args: TransferArgs.extend({ undo: Ref }),
  of({ targets: [target = '', source = ''], result }) {
    if (!result.sourceRemoved) return [putBack(target, result)];
    const back = { target: source, args: { from: target } };
    return result.displaced
      ? [{ tool: 'file.copy', ...back }, putBack(target, result)]
      : [{ tool: 'file.move', ...back }];
  },
};
