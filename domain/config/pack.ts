import { z } from 'zod';
import { Id } from '../base/names.js';
import { FindingClass, type Rule } from '../policy/policy.js';

// A pack is a named, versioned list of rules for any one resource.

export const PackName = z.string().regex(/^[a-z-]+@\d+$/, 'is not the name and version of a pack, such as git@1');

export const Include = z.strictObject({
  for: Id.describe('The resource that the rules are about.'),
  packs: z.array(PackName),
  except: z.array(Id).default([]).describe('Rules of those packs to leave out.'),
});
export type Include = z.infer<typeof Include>;

const Expressions = z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]);

const PackRule = z.strictObject({
  id: Id,
  tool: z.string().optional(),
  path: z.string().default('**').describe("A pattern for a file's path, or for a program's name."),
  matches: Expressions.describe("One of these regular expressions matches a command's arguments, with spaces between."),
  unless: Expressions,
  when: z.string().optional(),
  decision: FindingClass.default('approval'),
  message: z.string().optional(),
});

export const Pack = z.strictObject({ version: z.literal(1), rules: z.array(PackRule) });
export type Pack = z.infer<typeof Pack>;

/** A command that is asked only to explain or to rehearse does nothing. */
const HARMLESS = ' (--help|--version|--dry-?run(=client|=server|=true)?) ';

function conditionOf({ matches, unless, when }: z.infer<typeof PackRule>): string | undefined {
  // With a space at each end, every word has one on both sides.
  const test = (all: string[]): string => `(' ' + args.argv.join(' ') + ' ').matches(${JSON.stringify(all.join('|'))})`;
  const terms = [
    when && `(${when})`,
    ...(matches.length > 0 ? [test(matches), `!${test([HARMLESS, ...unless])}`] : []),
  ];
  return terms.filter(Boolean).join(' && ') || undefined;
}

/** The rules of a pack for one resource. Each is named RESOURCE.RULE. */
export function rulesOfPack({ rules }: Pack, { for: resource, except }: Include): Rule[] {
  return rules
    .filter(({ id }) => !except.includes(id))
    .map((rule) => {
      const { id, tool, path, decision, message } = rule;
      const when = conditionOf(rule);
      return {
        id: `${resource}.${id}`,
        ...(tool && { tool }),
        target: `${resource}:${path}`,
        ...(when && { when }),
        decision,
        message,
        mode: 'enforce',
      };
    });
}
