// Clients and workers name themselves after their machine, and what is recorded gets committed.
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

export const realHostname = os.hostname();
os.hostname = () => 'recorder';
syncBuiltinESMExports();
