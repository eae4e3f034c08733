import { JsonMap } from '../../base/names.js';
import { tool } from '../descriptor.js';
import { caller } from './caller.js';

export const functionCall = tool({
  resource: caller,
  summary: "Call a function in the agent's own process.",
  args: JsonMap,
  runBy: ['caller'],
});
