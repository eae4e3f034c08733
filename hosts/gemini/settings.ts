import type { Settings } from '../host.js';
import type { Repository } from '../repository.js';
import { blocking, openLayout, TIMEOUT_SECONDS } from '../wiring.js';

const FILE = '.gemini/settings.json';

export const openSettings = (repository: Repository): Settings =>
  openLayout(repository, {
    ...{ host: 'gemini', hooksFile: FILE, serversFile: FILE },
    hooksFor(command) {
      const [matcher, hook] = ['^(run_shell_command|write_file|replace)$', { type: 'command', command }];
      return {
        BeforeTool: [{ matcher, hooks: [{ ...hook, command: blocking(command), timeout: TIMEOUT_SECONDS * 1000 }] }],
        ...{
          AfterTool: [{ matcher, hooks: [hook] }],
          AfterAgent: [{ hooks: [hook] }],
          SessionEnd: [{ hooks: [hook] }],
        },
      };
    },
  });
