import { once } from 'node:events';
import { createServer } from 'node:http';

/**
 * An HTTP service in this process whose answers a test sets by path: a record, sent as JSON; a status; or a function of
 * the response and of how many calls came before. Any other path is not found. `calls` lists what arrived.
 */
export async function startSource() {
  const answers = new Map();
  const calls = [];
  const callsTo = (path) => calls.filter((call) => call.path === path);
  const server = createServer(async (request, response) => {
    const { method, url: path, headers } = request.resume();
    const given = answers.get(path) ?? 404;
    const before = callsTo(path).length;
    calls.push({ method, path, headers });
    const answer = typeof given === 'function' ? await given(response, before) : given;
    if (response.headersSent) return;
    if (typeof answer === 'number') response.writeHead(answer).end();
    else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    calls,
    callsTo,
    set: (path, answer) => void answers.set(path, answer),
    stop: () => server.close().closeAllConnections(),
  };
}
