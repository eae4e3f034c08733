import type { CallToolResult, JsonSchemaType, Tool } from '@modelcontextprotocol/client';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/client/validators/ajv';
import { isObject } from '../../../domain/base/json.js';

// An agent's client checks a tool's schemas, and each result against them. These keep what we pass on within its checks.

/** Gives nothing for a schema that does not compile. */
function checkOf(schema: object): ((value: unknown) => { valid: boolean }) | undefined {
  try {
    return new AjvJsonSchemaValidator().getValidator(schema as JsonSchemaType);
  } catch {
    return undefined;
  }
}

/** Whether a result holds a large integer as text, and does not fit the tool's output schema. */
export function outgrowsSchema({ outputSchema }: Tool, { structuredContent }: CallToolResult): boolean {
  if (!outputSchema || !/"-?\d{16,}"/.test(JSON.stringify(structuredContent ?? null))) return false;
  return checkOf(outputSchema)?.(structuredContent).valid === false;
}

function spelledOut<Schema extends object>(schema: Schema): Schema {
  if (!('properties' in schema) || !isObject(schema.properties)) return schema;
  const properties = Object.entries(schema.properties).map(([name, one]) => [
    name,
    isObject(one) ? one : one === false ? { not: {} } : {},
  ]);
  return { ...schema, properties: Object.fromEntries(properties) as object };
}

/**
 * A tool as agents get it. The 1.x client refuses a whole list if one property's schema is `true` or `false`, or if one
 * output schema does not compile.
 */
export function portable({ outputSchema, ...tool }: Tool): Tool {
  return {
    ...tool,
    inputSchema: spelledOut(tool.inputSchema),
    ...(outputSchema && checkOf(outputSchema) && { outputSchema: spelledOut(outputSchema) }),
  };
}
