import type { Block } from './records.js';

/** Whose new tries are held. */
export interface Pauses {
  all: boolean;
  principals: string[];
}

/** What holds an actor's next try, if a pause does. */
export function pauseOn(actor: string, pause: (Pauses & { by: string }) | undefined): Block | undefined {
  const own = pause?.principals.includes(actor);
  if (!pause || !(pause.all || own)) return undefined;
  const whose = own ? ` of ${pause.all ? `everyone, and of ${actor}` : actor}` : '';
  const pauses = [...(pause.all ? [null] : []), ...(own ? [actor] : [])];
  return { kind: 'paused', message: `${pause.by} has paused new tries${whose}`, pauses };
}

/** The commands that lift these pauses and no other. Null is the general pause. */
export function resumeCommands(pauses: (string | null)[] = [null]): string[] {
  return pauses.map((name) => `countersign resume ${name === null ? '--general' : `--principal ${name}`}`);
}
