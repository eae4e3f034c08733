import { commandsOf, programOf } from '../../support/program.js';
import { note } from './compare.js';

function valuesOf({ argChoices, variadic }) {
  return [...(argChoices?.map((choice) => JSON.stringify(choice)) ?? ['string']), ...(variadic ? ['array'] : [])];
}

/** Every command, with its arguments and flags. */
export async function commandLineOf(root) {
  const surface = {};
  for (const [words, command] of commandsOf(await programOf(root))) {
    const path = `countersign ${words}`.trim();
    note(surface, path, 'gives', 'command');
    command.registeredArguments.forEach((argument, index) =>
      note(
        surface,
        `${path} (${index + 1})`,
        'takes',
        ...valuesOf(argument),
        ...(argument.required ? [] : ['undefined']),
      ),
    );
    for (const option of command.options) {
      const forms = [
        ...(option.required || option.optional ? valuesOf(option) : []),
        ...(option.required ? [] : ['switch']),
        ...(option.mandatory ? [] : ['undefined']),
        ...(option.defaultValue === undefined ? [] : [`default=${JSON.stringify(option.defaultValue)}`]),
      ];
      for (const flag of [option.long, option.short].filter(Boolean))
        note(surface, `${path} ${flag}`, 'takes', ...forms);
    }
  }
  return surface;
}
