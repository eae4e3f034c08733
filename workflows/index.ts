export { chain } from './chain.js';
export { catalog } from './catalog.js';
