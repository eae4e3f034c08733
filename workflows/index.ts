export { chain } from './chain.js';
export { catalog } from './catalog.js';
export { pool } from './pool.js';
