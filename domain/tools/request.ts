import { CountersignError } from '../base/fault.js';
import { checkJson, jsonBytes, type JsonObject } from '../base/json.js';
import { limits } from '../base/limits.js';
import type { ResourceTypes } from './resources.js';
import { normalizePath, splitTarget, typeOf } from './target.js';
import { quote } from '../base/text.js';
import { toolNames, tools, type ArgsOf, type ToolName } from './tools.js';
import { suggest, validate } from '../base/validate.js';

/** What an action asks for, as its caller spelt it. */
export interface RawRequest {
  tool: string;
  target: string;
  args: JsonObject;
  /** Who performs the effect, where an action says so. */
  runBy?: 'engine' | 'caller';
}

/** A request in its one spelling, with its arguments checked and their defaults filled in. */
export type Request<T extends ToolName = ToolName> = { [K in T]: { tool: K; target: string; args: ArgsOf<K> } }[T];

const sources = new WeakMap<Request, RawRequest>();

/**
 * What a request was normalised from. It is kept beside the request, whose hash covers neither who runs it nor whether
 * an argument was given or filled in.
 */
export const asAsked = (request: Request): RawRequest => sources.get(request) ?? request;

export function checkRequestSize({ tool, target, args }: RawRequest): void {
  checkJson(args, 'the request');
  const bytes = jsonBytes({ tool, target, args });
  if (bytes > limits.requestBytes) {
    const message = `the request is ${bytes} bytes, past the limit of 1 MiB (${limits.requestBytes} bytes)`;
    throw new CountersignError('too_large', message, 'Put large content in a file and use file.copy.');
  }
}

export function toolNamed(name: string): ToolName {
  const tool = toolNames.find((known) => known === name);
  if (!tool) throw new CountersignError('invalid_input', `unknown tool ${quote(name)}`, suggest(name, toolNames));
  return tool;
}

function normalizeTarget(target: string, tool: ToolName, types: ResourceTypes): string {
  if (!target.includes(':')) {
    throw new CountersignError('invalid_input', `${quote(target)} is not a target`, 'A target is RESOURCE:PATH.');
  }
  const { resource, path } = splitTarget(target);
  const type = typeOf(resource, types);
  if (!type) {
    const help = suggest(resource, Object.keys(types));
    throw new CountersignError('invalid_input', `unknown resource ${quote(resource)}`, help);
  }
  if (type !== tools[tool].resource) {
    const fitting = toolNames.filter((other) => tools[other].resource === type).join(', ');
    const message = `${tool} needs a resource of type ${tools[tool].resource}, but "${resource}" is of type ${type}`;
    throw new CountersignError('invalid_input', message, `Tools for "${resource}": ${fitting}.`);
  }
  return `${resource}:${normalizePath(type, path, target)}`;
}

export function normalizeRequest(raw: RawRequest, types: ResourceTypes): Request {
  const tool = toolNamed(raw.tool);
  const target = normalizeTarget(raw.target, tool, types);
  const request = { tool, target, args: validate(tools[tool].args, raw.args, `the arguments of ${tool}`) } as Request;
  if (request.tool === 'file.copy' || request.tool === 'file.move') {
    request.args.from = normalizeTarget(request.args.from, tool, types);
  }
  sources.set(request, raw);
  return request;
}

/** Normalises a request with no configuration at hand, taking each resource to be of the type that the tool needs. */
export function normalizeAs(raw: RawRequest): Request {
  const { resource } = tools[toolNamed(raw.tool)];
  const named = [raw.target, raw.args.from].filter((target) => typeof target === 'string');
  return normalizeRequest(raw, Object.fromEntries(named.map((target) => [splitTarget(target).resource, resource])));
}

/** The targets that a request names, before anything is resolved. */
export function targetsOf(request: Request): string[] {
  const transfers = request.tool === 'file.copy' || request.tool === 'file.move';
  return transfers ? [request.target, request.args.from] : [request.target];
}
