// Preloaded into a worker, this freezes the process once, inside workflow code, when a chain decodes FREEZE_AT.
const { writeSync } = process.getBuiltinModule('node:fs');
const { isMainThread } = process.getBuiltinModule('node:worker_threads');

const { decode } = TextDecoder.prototype;
let armed = !isMainThread;

TextDecoder.prototype.decode = function (...args) {
  const text = decode.apply(this, args);
  if (armed && text.includes(process.env.FREEZE_AT)) {
    armed = false;
    writeSync(1, 'struck\n');
    process.kill(process.pid, 'SIGSTOP');
    // The signal lands a moment later, and a watchdog needs a moment after the thaw.
    for (let naps = 0; naps < 50; naps++) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
  }
  return text;
};
