// Faults of what a worker stands on: its network, its disk and its database.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { splice } from '../../dist/hosts/confine/splice.js';

const LONGEST_MS = 3000;

export class Outages {
  #links = [];
  #turns = { network: pLimit(1), storage: pLimit(1) };

  /** Gives the same address by a link that can be cut. */
  async through(address) {
    const [, port] = /127\.0\.0\.1:(\d+)/.exec(address);
    const sockets = new Set();
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)));
      splice(socket, connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true }));
    }).unref();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const own = server.address().port;
    this.#links.push({ server, sockets, own });
    return address.replace(`127.0.0.1:${port}`, `127.0.0.1:${own}`);
  }

  /** Begins one, and resolves when it is over. */
  inflict({ kind, freezeMs, dice }, workers) {
    const turn = this.#turns[kind === 'network' ? 'network' : 'storage'];
    return turn(() => this[kind](() => sleep(Math.min(freezeMs, LONGEST_MS)), dice, workers));
  }

  async network(pause, dice) {
    const { server, sockets, own } = this.#links[Math.floor(dice[0] * this.#links.length)];
    server.close();
    for (const socket of sockets) socket.destroy();
    await pause();
    await once(server.listen(own, '127.0.0.1'), 'listening');
  }

  async database() {
    await this.postgres.crash();
    await this.postgres.start();
  }

  /** No file of a worker's may grow. A PostgreSQL store turns read-only, as a hosted one does when its disk is full. */
  async disk(pause, _, workers) {
    const limit = (size) => workers.forEach(({ pid }) => spawnSync('prlimit', ['--pid', pid, `--fsize=${size}:`]));
    const readOnly = async (setting) => {
      await this.postgres.sql(`ALTER DATABASE ${this.store} SET default_transaction_read_only = ${setting}`);
      await this.postgres.sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${this.store}'`);
    };
    await (this.store ? readOnly('on') : limit(0));
    await pause();
    await (this.store ? readOnly('off') : limit('unlimited'));
  }
}
