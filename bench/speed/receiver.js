// Answers every POST at once, and tells its parent when one under /timed arrived. The clock is the machine's own.
import { createServer } from 'node:http';

const server = createServer((request, response) => {
  if (request.url.startsWith('/timed')) process.send({ arrived: Number(process.hrtime.bigint()) / 1e6 });
  request.resume().on('end', () => response.setHeader('content-type', 'application/json').end('{"ok":true}'));
});
server.keepAliveTimeout = 60_000;
server.listen(0, '127.0.0.1', () => process.send({ url: `http://127.0.0.1:${server.address().port}` }));
process.on('disconnect', () => process.exit());
