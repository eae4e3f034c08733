import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A proxy in front of PostgreSQL. `atCommit(fault)` has the next COMMIT meet one of `faults`, or a function. */
export async function startPostgresProxy(url) {
  const { port } = new URL(url);
  const sockets = new Set();
  const faults = {
    'cut before': (client, server) => [client, server].forEach((socket) => socket.destroy()),
    'cut after'(client, server, commit) {
      server
        .unpipe(client)
        .once('data', () => faults['cut before'](client, server))
        .resume()
        .write(commit);
    },
    // The server goes on waiting, with its locks.
    'cut on one side': (client, server) => (server.unpipe(client), client.removeAllListeners('close').destroy()),
  };
  let next;
  const proxy = createServer((client) => {
    const server = connect(Number(port), '127.0.0.1');
    for (const [socket, other] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(socket.on('error', () => {}).on('close', () => other.destroy()));
    }
    server.pipe(client);
    client.on('data', (chunk) => {
      if (!next || !chunk.includes('COMMIT\0')) return server.write(chunk);
      const fault = faults[next] ?? next;
      next = undefined;
      return fault(client, server, chunk);
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    url: url.replace(`:${port}/`, `:${proxy.address().port}/`),
    atCommit: (fault) => void (next = fault),
    stop: () => (proxy.close(), sockets.forEach((socket) => socket.destroy())),
  };
}
