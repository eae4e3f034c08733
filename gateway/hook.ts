import type { Mount } from './gateway.js';

export const mountHook: Mount = () => undefined;
