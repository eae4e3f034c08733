import type { Command } from 'commander';

export const register: (program: Command) => void = () => undefined;
