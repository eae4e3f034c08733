import { z } from 'zod';
import type { Verbs } from '../client/client.js';
import { verbs, type Input } from '../client/verbs.js';
import { DurationText } from '../domain/duration.js';
import { CountersignError } from '../domain/fault.js';
import { Id, TaskRef } from '../domain/names.js';
import { redactor } from '../domain/redact.js';
import { quote } from '../domain/text.js';
import { validate } from '../domain/validate.js';
import type { ActionView } from '../domain/views.js';
import { readConfig } from '../home/config.js';
import { Places } from '../home/places.js';
import { resolveResource, secretsOf } from '../home/settings.js';

const Use = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('shell'), command: z.string(), cwd: z.string() }),
  z.object({ kind: z.literal('file'), path: z.string(), content: z.string() }),
]);
/** What an agent is about to do with a tool of its own. */
export type Use = z.infer<typeof Use>;

const HookCall = z.union([
  z.object({ take: z.object({ task: TaskRef, key: Id, use: Use, shell: Id.optional(), wait: DurationText }) }),
  z.object({ finish: verbs.finish.input }),
]);
export type HookCall = z.infer<typeof HookCall>;

export type HookAnswer = Pick<ActionView, 'ref' | 'state' | 'try' | 'reason' | 'next'> & {
  /** Whether this very call got the try. */
  handed: boolean;
  /** Whether a person approved it. */
  approved: boolean;
};

function shellOf(home: string): string {
  const names = Object.entries(readConfig(home).resources).flatMap(([name, { type }]) =>
    type === 'caller' ? name : [],
  );
  const name = names.length === 1 ? names[0] : names.find((one) => one === 'shell');
  if (name) return name;
  const help = 'Add "shell: { type: caller }" to the resources, or name one with --shell.';
  throw new CountersignError('invalid_input', 'no resource stands for the shell', help);
}

function fileTarget(home: string, path: string): string {
  const config = readConfig(home);
  const places = new Places(home, Object.keys(config.resources), (name) => resolveResource(home, config, name));
  const forbidden = places.forbidden(path);
  if (forbidden) throw new CountersignError('forbidden', forbidden, 'Ask a person to make the change.');
  const target = places.targetOf(path);
  if (target) return target;
  const help = "A person can add its folder to countersign.yaml, and to the task's scope.";
  throw new CountersignError('forbidden', `${quote(path)} lies in no resource of type files`, help);
}

function requestOf(
  home: string,
  use: Use,
  key: string,
  shell?: string,
): Pick<Input<'take'>, 'tool' | 'target' | 'args'> {
  if (use.kind === 'file') {
    // The hook read the rest of an edited file itself, and this copy is only judged and recorded.
    const content = redactor(secretsOf(readConfig(home)))(use.content);
    return { tool: 'file.write', target: fileTarget(home, use.path), args: { content } };
  }
  const { command, cwd } = use;
  return { tool: 'shell.run', target: `${shell ?? shellOf(home)}:bash`, args: { command, cwd, call: key } };
}

function answerOf({ ref, state, try: number, reason, next, approvedBy }: ActionView, handed: boolean): HookAnswer {
  return { ref, state, try: number, reason, next, handed, approved: approvedBy.length > 0 };
}

/** Carries out one call of a hook, for the gateway or in the hook's own process. */
export async function answerHook(home: string, client: Verbs, given: unknown): Promise<HookAnswer> {
  const call = validate(HookCall, given, "the hook's call");
  if ('finish' in call) return answerOf(await client.finish(call.finish), false);
  const { task, key, use, shell, wait } = call.take;
  const until = wait === '0' ? 'person' : 'ended';
  const { action, receipt } = await client.take({ task, key, wait, until, ...requestOf(home, use, key, shell) });
  return answerOf(action, receipt !== null);
}
