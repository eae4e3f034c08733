export interface Checkup {
  check: string;
  state: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
  help?: string;
  workers?: WorkerRow[];
}

export interface WorkerRow {
  worker: string;
  taskQueue: string;
  release: string | null;
  /** The one that it last used. */
  configuration: string | null;
  /** How it lags, if it does. */
  behind: string | null;
}

/** What a check that passed has to say. With `help`, it is a warning. */
export type Remark = Pick<Checkup, 'message' | 'help' | 'workers'>;
