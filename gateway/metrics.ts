import type { Context, MiddlewareHandler } from 'hono';
import { matchedRoutes } from 'hono/route';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';

const BUCKET_SECONDS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 60];
const PREFIX = 'countersign_gateway';

/** The route's pattern and never the path, so that the labels are few and name nobody's work. */
function routeOf(context: Context): string {
  const route = matchedRoutes(context).findLast(({ path }) => path !== '/*');
  return route?.path.replace(/\{[^/]*\}/g, '') ?? 'none';
}

/** What one gateway has served since it started. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly requests = new Counter({
    name: `${PREFIX}_requests_total`,
    help: 'Requests answered.',
    labelNames: ['method', 'route', 'status'],
    registers: [this.registry],
  });
  private readonly durations = new Histogram({
    name: `${PREFIX}_request_duration_seconds`,
    help: 'Time to answer, with any wait.',
    labelNames: ['route'],
    buckets: BUCKET_SECONDS,
    registers: [this.registry],
  });
  private readonly inFlight = new Gauge({
    name: `${PREFIX}_requests_in_flight`,
    help: 'Requests not yet answered.',
    registers: [this.registry],
  });

  constructor() {
    new Counter({
      name: 'process_cpu_seconds_total',
      help: 'Processor time used.',
      registers: [this.registry],
      collect() {
        const { user, system } = process.cpuUsage();
        this.reset();
        this.inc((user + system) / 1e6);
      },
    });
    new Gauge({
      name: 'process_resident_memory_bytes',
      help: 'Resident memory.',
      registers: [this.registry],
      collect() {
        this.set(process.memoryUsage.rss());
      },
    });
  }

  readonly measure: MiddlewareHandler = async (context, next) => {
    const stop = this.durations.startTimer();
    this.inFlight.inc();
    await next().finally(() => this.inFlight.dec());
    const route = routeOf(context);
    stop({ route });
    this.requests.inc({ method: context.req.method, route, status: context.res.status });
  };

  /** In Prometheus's text format. */
  text(): Promise<string> {
    return this.registry.metrics();
  }
}
