// Runs once in Temporal's sandbox, before the workflow bundle. It changes what things cost, and not what they do.
/* eslint-disable @typescript-eslint/no-unused-vars, no-shadow-restricted-names -- the bundle uses these names */

// Each use of a global calls out to Node. These are frozen in the sandbox, so one look is enough.
const {
  globalThis,
  Array,
  Boolean,
  JSON,
  Map,
  Math,
  Number,
  Object,
  Promise,
  Reflect,
  Set,
  String,
  Symbol,
  Uint8Array,
} = this;

// The SDK reaches `Function` this way, and compiles the same two snippets again for every promise.
{
  const compiled = new Map();
  Promise.constructor = (source) => compiled.get(source) ?? compiled.set(source, Function(source)).get(source);
}
