/**
 * The SDK calls `new Error()` for every promise in a workflow, to serve the Web UI's call stack tab, and that was half
 * of a chain's time. An error with no arguments now gets no stack; real errors keep theirs. The tab stays empty.
 */
export function skipPromiseStacks(): void {
  globalThis.Error = new Proxy(Error, {
    construct: (target, args, derived) =>
      args.length === 0 && derived === Error ? {} : (Reflect.construct(target, args, derived) as object),
  });
}
