import type { Tool } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { askCatalog, askOffers } from '../../client/temporal/catalog.js';
import type { Backend } from '../../client/temporal/session.js';
import { CountersignError, faultOf } from '../../domain/base/fault.js';
import type { Config } from '../../domain/config/config.js';
import type { Offers } from '../../domain/tools/mcp.js';
import type { ResourceOf } from '../../domain/tools/resources.js';

const SEPARATOR = '__';
/** Agents that start together share one look at a server. */
const FRESH_MS = 1000;
/** A worker goes on with a server that starts slowly, and the next list has its tools. */
const ASK_MS = 15_000;

export function upstreamName({ resources }: Pick<Config, 'resources'>, resource: string, tool: string): string {
  const settings = resources[resource];
  return settings?.type === 'mcp' && settings.prefix === false ? tool : `${resource}${SEPARATOR}${tool}`;
}

/** The target that a tool's name stands for. Where two resources' names both fit, the longer has it. */
export function targetNamed({ resources }: Config, name: string): string | undefined {
  const prefixOf = (resource: string): string => upstreamName({ resources }, resource, '');
  const [resource] = Object.keys(resources)
    .filter((other) => resources[other]?.type === 'mcp' && name.startsWith(prefixOf(other)))
    .sort((a, b) => prefixOf(b).length - prefixOf(a).length);
  return resource && `${resource}:${name.slice(prefixOf(resource).length)}`;
}

interface Look {
  settings: string;
  tools: Promise<Tool[]>;
  freshUntil: number;
  /** What the server last listed. */
  last?: Tool[];
}

/** The tools of the MCP resources, as workers report them. */
export class Upstreams {
  private readonly looks = new Map<string, Look>();
  private readonly offered = new LRUCache<string, Promise<Offers>>({ ttl: FRESH_MS, ttlAutopurge: true });

  constructor(private readonly backend: Backend) {}

  /** While a server cannot be asked, its last list stands: a client that keeps ours would lose the tools for good. */
  tools(name: string, resource: ResourceOf<'mcp'>): Promise<Tool[]> {
    const before = this.lookAt(name, resource);
    if (before && Date.now() < before.freshUntil) return before.tools;
    const tools = askCatalog<Tool>(this.backend, { resource: name, taskQueue: resource.taskQueue, withinMs: ASK_MS })
      .then((listed) => (look.last = listed.tools))
      .catch((error: unknown) => {
        const { code, message, help } = faultOf(error);
        console.error(`countersign: ${message}. ${help}`);
        if (look.last) return look.last;
        throw new CountersignError(code, message, help);
      })
      .finally(() => (look.freshUntil = Date.now() + FRESH_MS));
    const look: Look = { settings: JSON.stringify(resource), tools, freshUntil: Infinity, last: before?.last };
    this.looks.set(name, look);
    return tools;
  }

  offers(name: string, { taskQueue }: ResourceOf<'mcp'>): Promise<Offers> {
    const asked = this.offered.get(name) ?? askOffers(this.backend, { resource: name, taskQueue, withinMs: ASK_MS });
    if (!this.offered.has(name)) this.offered.set(name, asked);
    return asked;
  }

  /** A tool's definition when its server was last asked, however long ago. */
  known(name: string, resource: ResourceOf<'mcp'>, tool: string): Tool | undefined {
    return this.lookAt(name, resource)?.last?.find((other) => other.name === tool);
  }

  /** A call can change a server's tools. */
  expire(name: string): void {
    const look = this.looks.get(name);
    if (look) look.freshUntil = 0;
  }

  private lookAt(name: string, resource: ResourceOf<'mcp'>): Look | undefined {
    const look = this.looks.get(name);
    return look?.settings === JSON.stringify(resource) ? look : undefined;
  }
}
