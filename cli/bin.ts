#!/usr/bin/env node
const { main } = await import('./main.js');
await main(process.argv.slice(2));
