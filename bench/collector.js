import { once } from 'node:events';
import { createServer } from 'node:http';

/** Takes traces on loopback, and only counts the requests that bring them. */
export async function startCollector() {
  const collector = { requests: 0 };
  const server = createServer((request, response) =>
    request.resume().on('end', () => (collector.requests++, response.end())),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}` };
  return Object.assign(collector, { env, stop: () => server.close().closeAllConnections() });
}
