import type { Settings } from '../host.js';
import type { Repository } from '../repository.js';
import { blocking, openLayout, TIMEOUT_SECONDS } from '../wiring.js';

export const openSettings = (repository: Repository): Settings =>
  openLayout(repository, {
    ...{ host: 'cursor', hooksFile: '.cursor/hooks.json', versioned: true, serversFile: '.cursor/mcp.json' },
    hooksFor(command) {
      const hook = { command, matcher: 'Shell|Write|Delete' };
      return {
        preToolUse: [{ ...hook, command: blocking(command), timeout: TIMEOUT_SECONDS, failClosed: true }],
        ...{ postToolUse: [hook], postToolUseFailure: [hook], stop: [{ command }], sessionEnd: [{ command }] },
      };
    },
  });
