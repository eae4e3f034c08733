// The little that is read of a configured statement. What it means is for the server to say.

const TOKEN = new RegExp(
  [
    /--[^\r\n]*|\/\*[^]*?\*\//,
    /[eE]'(?:[^'\\]|\\[^]|'')*'|'[^']*'|"[^"]*"/,
    /(\$(?:[\p{L}_][\p{L}\d_]*)?\$)[^]*?\1/u,
    /\$\d+|[\p{L}_][\p{L}\d_$]*|\s+|[^]/u,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gu',
);

const isBlank = (token: string): boolean => /^(\s|--|\/\*)/.test(token);
const isParameter = (token: string): boolean => /^\$\d+$/.test(token);

/** Its comments, literals, words and signs, less the semicolon and the blanks at its end. */
function tokensOf(sql: string): string[] {
  const tokens: string[] = sql.match(TOKEN) ?? [];
  return tokens.slice(0, tokens.findLastIndex((token) => !isBlank(token) && token !== ';') + 1);
}

/** The word that it begins with, in capitals. */
export function verbOf(sql: string): string {
  const first = tokensOf(sql).find((token) => !isBlank(token) && token !== '(');
  return first?.toUpperCase() ?? '';
}

export const isQuery = (sql: string): boolean => ['SELECT', 'WITH', 'VALUES', 'TABLE'].includes(verbOf(sql));
export const changesRows = (sql: string): boolean => ['INSERT', 'UPDATE', 'DELETE', 'MERGE'].includes(verbOf(sql));

/** Whether the server can plan it without running it. */
export const hasPlan = (sql: string): boolean => isQuery(sql) || changesRows(sql);

export const holdsSeveral = (sql: string): boolean => tokensOf(sql).includes(';');

/** The highest `$n` in it. */
export function parameterCount(sql: string): number {
  return Math.max(0, ...tokensOf(sql).flatMap((token) => (isParameter(token) ? Number(token.slice(1)) : [])));
}

/**
 * A statement with only the parameters that it names, numbered from 1, since the server cannot tell the type of one that
 * is never used. No value gets into the text.
 */
export function withUsedParameters<T>(sql: string, params: T[]): { text: string; values: T[] } {
  const used: number[] = [];
  const tokens = tokensOf(sql).map((token) => {
    if (!isParameter(token)) return token;
    const index = Number(token.slice(1)) - 1;
    return `$${used.indexOf(index) + 1 || used.push(index)}`;
  });
  return { text: tokens.join(''), values: used.map((index) => params[index] as T) };
}
