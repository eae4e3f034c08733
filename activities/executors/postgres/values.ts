import { isSafeNumber, parse } from 'lossless-json';
import pg from 'pg';
import type { Json } from '../../../domain/base/json.js';

// The server's text as JSON. Whatever a JSON number or a JavaScript date would round stays text.

type Reader = (text: string) => Json;
type Nested = string | null | Nested[];

const asText: Reader = (text) => text;

const asNumber = (text: string): number | string =>
  isSafeNumber(text) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : text;

const asJson: Reader = (text) =>
  parse(text, null, { parseNumber: asNumber, onDuplicateKey: ({ newValue }) => newValue }) as Json;

/** ISO 8601, where that can say it: not `infinity`, nor a year before 1. */
const asTime: Reader = (text) =>
  text.replace(/^(\d{4}-\d\d-\d\d) ([\d:.]+)([+-]\d\d)?(:\d\d)?$/, (_, day, time, hours, minutes) =>
    [day, 'T', time, hours, hours && (minutes ?? ':00')].join(''),
  );

const { builtins: OID, getTypeParser } = pg.types;
const TEXT_ARRAY = 1009;

/** Each type, the type of its arrays, and how it is read. */
const TYPES: [type: number, array: number, read: Reader][] = [
  [OID.BOOL, 1000, (text) => text === 't'],
  [OID.INT2, 1005, asNumber],
  [OID.INT4, 1007, asNumber],
  [OID.INT8, 1016, asNumber],
  [OID.FLOAT4, 1021, (text) => (Number.isFinite(Number(text)) ? asNumber(text) : text)],
  [OID.FLOAT8, 1022, (text) => (Number.isFinite(Number(text)) ? asNumber(text) : text)],
  [OID.JSON, 199, asJson],
  [OID.JSONB, 3807, asJson],
  [OID.TIMESTAMP, 1115, asTime],
  [OID.TIMESTAMPTZ, 1185, asTime],
  [OID.NUMERIC, 1231, asText],
  [OID.TEXT, TEXT_ARRAY, asText],
  [OID.VARCHAR, 1015, asText],
  [OID.BPCHAR, 1014, asText],
  [OID.UUID, 2951, asText],
  [OID.DATE, 1182, asText],
  [OID.BYTEA, 1001, asText],
];

const splitArray = (getTypeParser as (oid: number) => (text: string) => Nested)(TEXT_ARRAY);

function readEach(item: Nested, read: Reader): Json {
  return Array.isArray(item) ? item.map((inner) => readEach(inner, read)) : item === null ? null : read(item);
}

const readers = new Map(
  TYPES.flatMap(([type, array, read]): [number, Reader][] => [
    [type, read],
    [array, (text) => readEach(splitArray(text), read)],
  ]),
);

export const exactTypes: pg.CustomTypesConfig = { getTypeParser: (oid: number) => readers.get(oid) ?? asText };

/** A name for each column. A join can give two the same, and the later ones are then `id_2`, `id_3`. */
export function distinctNames(fields: pg.FieldDef[]): string[] {
  const given = new Set(fields.map(({ name }) => name));
  const taken = new Set<string>();
  return fields.map(({ name }) => {
    let own = name;
    for (let number = 2; taken.has(own) || (own !== name && given.has(own)); number++) own = `${name}_${number}`;
    taken.add(own);
    return own;
  });
}
