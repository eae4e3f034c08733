import type { Settings } from '../host.js';
import type { Repository } from '../repository.js';
import { blocking, openLayout, TIMEOUT_SECONDS } from '../wiring.js';

export const openSettings = (repository: Repository): Settings =>
  openLayout(repository, {
    host: 'codex',
    hooksFile: '.codex/hooks.json',
    hooksFor(command) {
      const atEnd = [{ hooks: [{ type: 'command', command }] }];
      const before = { type: 'command', command: blocking(command), timeout: TIMEOUT_SECONDS };
      return { PreToolUse: [{ matcher: 'Bash|apply_patch', hooks: [before] }], Stop: atEnd, SessionEnd: atEnd };
    },
  });
