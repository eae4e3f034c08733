import type { Mount } from '../gateway.js';

export const mountMcp: Mount = () => undefined;
