/** npm passes on a Ctrl-C that the terminal has also sent, so one press can arrive twice. */
const ECHO_MS = 1000;

/** Resolves at the first Ctrl-C, SIGTERM or hang-up. A second Ctrl-C ends the process at once. */
export function stopSignal(): Promise<void> {
  let first: number | undefined;
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => {
        first ??= Date.now();
        resolve();
        // `process.exit` would wait for the worker's threads.
        if (signal === 'SIGINT' && Date.now() - first > ECHO_MS) process.kill(process.pid, 'SIGKILL');
      });
    }
  });
}

/** Registers a step that undoes what was just started. */
export type Defer = (undo: () => unknown) => void;

/** Runs `work`, and then all that it deferred, last first, however it ended. The first error is the one thrown. */
export async function withCleanup<T>(work: (defer: Defer) => Promise<T>): Promise<T> {
  const deferred: (() => unknown)[] = [];
  const errors: unknown[] = [];
  const attempt = async (step: () => unknown): Promise<void> => {
    try {
      await step();
    } catch (error) {
      errors.push(error);
    }
  };
  let value: T | undefined;
  await attempt(async () => (value = await work((undo) => deferred.unshift(undo))));
  for (const undo of deferred) await attempt(undo);
  if (errors.length > 0) throw errors[0];
  return value as T;
}
