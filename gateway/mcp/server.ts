import {
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type CallToolRequestParams,
  type CallToolResult,
  type RequestId,
  type Tool,
} from '@modelcontextprotocol/server';
import { faultOf } from '../../domain/base/fault.js';
import { product } from '../../home/product.js';

export type ToolCall = Pick<CallToolRequestParams, 'name' | 'arguments' | '_meta'>;

/** Where a server's tools come from. */
export interface ToolSource {
  list(): Promise<Tool[]>;
  /** `signal` is aborted when the client cancels, or, with an `SdkError` as its reason, when the connection ends. */
  call(call: ToolCall, signal: AbortSignal, id: RequestId): Promise<CallToolResult>;
}

const identity = product();

const instructionsFor = (task: string): string =>
  `These tools act under the task ${task}; show_task gives its goal, scope and criteria. Countersign checks and records ` +
  'each call, and some wait for a person. A call that waits has not run: it runs by itself once it is approved. Never ' +
  'send again a call whose outcome is unknown, and never work around a denial. When the work is done, call ' +
  'report_task, citing the refs of your actions.';

/** An MCP server for one connection or one request, of either revision. */
export function serverFor(task: string, source: ToolSource, { listChanged = false } = {}): Server {
  const server = new Server(identity, {
    capabilities: { tools: { listChanged } },
    instructions: instructionsFor(task),
  });
  server.setRequestHandler('tools/list', async () => {
    try {
      return { tools: await source.list() };
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      const { message, help } = faultOf(error);
      throw new ProtocolError(ProtocolErrorCode.InternalError, `${message}. ${help}`);
    }
  });
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) =>
    server.projectCallToolResult(await source.call(params, mcpReq.signal, mcpReq.id), undefined),
  );
  return server;
}
