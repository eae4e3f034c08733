import type { Executors } from '../engine.js';
import { caller } from './caller.js';
import { command } from './command.js';
import { files } from './files.js';
import { git } from './git.js';
import { http } from './http.js';
import { mcp } from './mcp.js';

/** The executor of each type of resource. */
export const executors: Executors = {
  http,
  mcp,
  files,
  git,
  command,
  caller,
};
