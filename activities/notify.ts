import type { Notice } from '../domain/notices.js';
import type { Action } from '../domain/records.js';
import { readSetup, type Engine, type Frame } from './engine.js';

export function notify(engine: Engine, _: Frame, input: { action: Action; notice: Notice }): Promise<void> {
  const channels = readSetup(engine).config.notices.filter(({ on }) => on.includes(input.notice.kind));
  return channels.length === 0 ? Promise.resolve() : Promise.reject(new Error('notices cannot be sent yet'));
}
