import { parse } from 'lossless-json';
import type { Json } from './json.js';

/** 2^53 has 16 digits. */
const LONG_NUMBER = /\d{16}/;

const parseNumber = (digits: string): number | string =>
  Math.abs(Number(digits)) <= Number.MAX_SAFE_INTEGER ? Number(digits) : digits;

/** `JSON.parse`, except that a number past 2^53 becomes a string of its digits where it would be rounded. */
export function parseExactJson(text: string): Json {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text) as Json;
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue }) as Json;
}
