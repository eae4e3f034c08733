import type { Mount } from '../gateway.js';

export const mountInbox: Mount = () => undefined;
