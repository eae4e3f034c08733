export interface Checkup {
  check: string;
  state: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
  help?: string;
}

/** What a check that passed has to say. With `help`, it is a warning. */
export type Remark = Pick<Checkup, 'message' | 'help'>;
