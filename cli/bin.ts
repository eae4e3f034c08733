#!/usr/bin/env node
const argv = process.argv.slice(2);
const word = argv.find((arg, index) => !arg.startsWith('-') && argv[index - 1] !== '--as');

if (word === 'hook' && !argv.includes('--help') && !argv.includes('-h')) {
  // A hook runs before every use of a tool, so it loads next to nothing. Its host goes on after any exit but 2.
  await import('./claude-code-hook.js').then(
    ({ runHook }) => runHook(argv),
    (error: unknown) => {
      console.error(`Countersign's hook cannot start: ${String(error)}`);
      process.exit(2);
    },
  );
} else {
  const { everyday, runEveryday } = await import('./everyday.js');
  const isEveryday = Object.values(everyday).some((words) => words.includes(word ?? ''));
  await (isEveryday ? runEveryday(argv) : (await import('./main.js')).main(argv));
}
