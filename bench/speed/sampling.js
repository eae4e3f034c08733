/** Milliseconds on a clock that all processes of this machine share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

export async function timed(work) {
  const began = now();
  await work();
  return now() - began;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Takes samples of each contender in turn, so that all meet the same machine, and returns each one's median. */
export async function sideBySide(contenders, { warm, rounds }) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = -warm; round < rounds; round++) {
    for (const [name, sample] of Object.entries(contenders)) {
      const value = await sample();
      if (round >= 0) samples[name].push(value);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/** For contenders that leave work behind them: each takes its samples in runs, so that it pays for its own. */
export async function inRuns(contenders) {
  const run = (sample) => async () => (await sideBySide({ sample }, { warm: 2, rounds: 20 })).sample;
  const runs = Object.fromEntries(Object.entries(contenders).map(([name, sample]) => [name, run(sample)]));
  return sideBySide(runs, { warm: 6, rounds: 15 });
}
