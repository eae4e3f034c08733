// Prints the public surface of the package that is built in the given folder, as JSON.
import { resolve } from 'node:path';
import { commandLineOf } from './commands.js';
import { exportsOf } from './exports.js';
import { gatewayOf } from './gateway.js';

const root = resolve(process.argv[2]);
console.log(JSON.stringify({ ...(await exportsOf(root)), ...(await commandLineOf(root)), ...(await gatewayOf(root)) }));
