import type { Settings } from '../host.js';
import type { Repository } from '../repository.js';
import { openLayout, TIMEOUT_SECONDS } from '../wiring.js';

const EVENTS = ['preToolUse', 'postToolUse', 'postToolUseFailure', 'agentStop', 'sessionEnd'];

export const openSettings = (repository: Repository): Settings =>
  openLayout(repository, {
    ...{ host: 'copilot', hooksFile: '.github/hooks/countersign.json', versioned: true },
    hooksFor: (bash) =>
      Object.fromEntries(EVENTS.map((event) => [event, [{ type: 'command', bash, timeoutSec: TIMEOUT_SECONDS }]])),
  });
