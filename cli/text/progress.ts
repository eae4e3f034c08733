const EVERY_MS = { terminal: 250, log: 2000 };

/** Tells of a long job on standard error: on one line at a terminal, and now and then in a log. */
export class Progress {
  private shownAt = Date.now();

  show(text: () => string): void {
    const { isTTY } = process.stderr;
    if (Date.now() - this.shownAt < EVERY_MS[isTTY ? 'terminal' : 'log']) return;
    this.shownAt = Date.now();
    process.stderr.write(`${text()}${isTTY ? '\r' : '\n'}`);
  }

  end(): void {
    if (process.stderr.isTTY) process.stderr.clearLine(0);
  }
}
