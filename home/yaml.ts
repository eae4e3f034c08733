import { isMap, isNode, isScalar, LineCounter, parseDocument, visit, type Document } from 'yaml';
import type { z } from 'zod';
import { CountersignError, messageOf } from '../domain/fault.js';
import { examine } from '../domain/validate.js';

const MENDS: Record<string, string> = {
  TAB_AS_INDENT: 'Indent with spaces, not tabs.',
  DUPLICATE_KEY: 'Remove or rename one of the two.',
  BAD_DQ_ESCAPE: "Put text with backslashes in 'single quotes'.",
  MULTIPLE_DOCS: 'Remove the second "---".',
};
const GENERAL_MEND = 'Check the indentation, and put quotes around values that hold *, :, #, { or ${.';

/** Reads a user's YAML (or JSON) file. Every error names the file, the line and the mend. */
export function parseYaml<S extends z.ZodType>(text: string, path: string, schema: S): z.output<S> {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), { lineCounter, prettyErrors: false, merge: true });
  const refusal = (offset: number, message: string, help: string): CountersignError =>
    new CountersignError('invalid_input', `${path}:${lineCounter.linePos(offset).line || 1}: ${message}`, help);

  const [error] = [...document.errors, ...document.warnings];
  if (error) throw refusal(error.pos[0], error.message, MENDS[error.code] ?? GENERAL_MEND);
  keepSpelling(document);
  let value: unknown;
  try {
    value = document.toJS();
  } catch (cause) {
    const alias = /: (\S+)$/.exec(messageOf(cause))?.[1];
    throw refusal(Math.max(0, text.indexOf(`*${alias}`)), messageOf(cause), GENERAL_MEND);
  }
  const result = examine(schema, value ?? {});
  if ('value' in result) return result.value;
  throw refusal(offsetOf(document, result.path), result.message, result.help);
}

/** A resource's variables, headers and arguments are text, so `3.10` and `007` stay as they were written. */
function keepSpelling(document: Document): void {
  const resources = document.get('resources');
  for (const { value: resource } of isMap(resources) ? resources.items : []) {
    for (const key of ['env', 'headers', 'args']) {
      const settings: unknown = isMap(resource) && resource.get(key, true);
      if (!isNode(settings)) continue;
      visit(settings, {
        Scalar(_, node) {
          if (typeof node.value === 'number' || typeof node.value === 'boolean') node.value = node.source;
        },
      });
    }
  }
}

/** Where the key or item at `path` begins, or else the nearest thing around it. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent: unknown = document.getIn(path.slice(0, -1), true);
  const node: unknown = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}
