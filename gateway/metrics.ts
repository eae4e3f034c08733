import type { Context, MiddlewareHandler } from 'hono';
import { matchedRoutes } from 'hono/route';

const BUCKET_SECONDS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 60, Infinity];
const PREFIX = 'countersign_gateway';

/** The route's pattern and never the path, so that the labels are few and name nobody's work. */
function routeOf(context: Context): string {
  const route = matchedRoutes(context).findLast(({ path }) => path !== '/*');
  return route?.path.replace(/\{[^/]*\}/g, '').replace(/["\\]/g, '') ?? 'none';
}

function family(name: string, type: string, help: string, samples: string[]): string[] {
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...samples.map((sample) => `${name}${sample}`)];
}

/** What one gateway has served since it started. */
export class Metrics {
  private readonly requests = new Map<string, number>();
  private readonly durations = new Map<string, { within: number[]; sum: number }>();
  private inFlight = 0;

  readonly measure: MiddlewareHandler = async (context, next) => {
    const began = performance.now();
    this.inFlight += 1;
    await next().finally(() => (this.inFlight -= 1));
    const seconds = (performance.now() - began) / 1000;
    const route = `route="${routeOf(context)}"`;
    const labels = `method="${context.req.method}",${route},status="${context.res.status}"`;
    this.requests.set(labels, (this.requests.get(labels) ?? 0) + 1);
    const { within = [], sum = 0 } = this.durations.get(route) ?? {};
    this.durations.set(route, {
      within: BUCKET_SECONDS.map((bound, index) => (within[index] ?? 0) + Number(seconds <= bound)),
      sum: sum + seconds,
    });
  };

  /** In Prometheus's text format. */
  text(): string {
    const counts = [...this.requests].map(([labels, count]) => `{${labels}} ${count}`);
    const histogram = [...this.durations].flatMap(([route, { within, sum }]) => [
      ...BUCKET_SECONDS.map((bound, i) => `_bucket{${route},le="${bound === Infinity ? '+Inf' : bound}"} ${within[i]}`),
      `_sum{${route}} ${sum}`,
      `_count{${route}} ${within.at(-1)}`,
    ]);
    const { user, system } = process.cpuUsage();
    return [
      ...family(`${PREFIX}_requests_total`, 'counter', 'Requests answered.', counts),
      ...family(`${PREFIX}_request_duration_seconds`, 'histogram', 'Time to answer, with any wait.', histogram),
      ...family(`${PREFIX}_requests_in_flight`, 'gauge', 'Requests not yet answered.', [` ${this.inFlight}`]),
      ...family('process_cpu_seconds_total', 'counter', 'Processor time used.', [` ${(user + system) / 1e6}`]),
      ...family('process_resident_memory_bytes', 'gauge', 'Resident memory.', [` ${process.memoryUsage.rss()}`]),
      '',
    ].join('\n');
  }
}
