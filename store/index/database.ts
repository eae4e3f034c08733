export type Value = string | number | null;

/** One statement, with its values as `$1`, `$2` and so on. It gives times as ISO 8601, and JSON as text. */
export type Query = <R>(text: string, values?: Value[]) => Promise<R[]>;

export type ColumnType = 'text' | 'integer' | 'boolean' | 'time' | 'json';

/** The SQL database that holds the index. */
export interface Database {
  readonly types: Record<ColumnType, string>;
  /** Outside any transaction. */
  query: Query;
  /** All queries see one moment. */
  read<T>(work: (query: Query) => Promise<T>): Promise<T>;
  /** All or nothing, though a power cut may undo the latest. `work` must wait for nothing but its queries. */
  write<T>(work: (query: Query) => Promise<T>): Promise<T>;
  /** Runs these statements, unless it has this table, which they create. */
  ensure(table: string, statements: string[]): Promise<void>;
  mayWrite(table: string): Promise<boolean>;
  /** Forgets all that these tables hold. They may be gone afterwards. */
  discard(tables: string[]): Promise<void>;
  close(): Promise<void>;
}

/** Gathers a statement's values as its text is put together. */
export class Values {
  readonly all: Value[] = [];

  one(value: Value): string {
    return `$${this.all.push(value)}`;
  }

  list(values: readonly Value[]): string {
    return `(${values.map((value) => this.one(value)).join(', ')})`;
  }
}
