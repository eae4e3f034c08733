import { workflowInfo } from '@temporalio/workflow';
import { limits } from '../domain/limits.js';

/** What one workflow task has to send so far, in bytes. Each kind has its own share of Temporal's 4 MiB. */
export class Load {
  /** The updates that it accepted, which Temporal's SDK sends back whole. */
  updates = 0;
  steps = 0;
  /** The result of a step that an earlier task began. */
  lateStep = 0;
  errands = 0;
  answers = 0;
  stepped = false;
  private readonly historyLength = workflowInfo().historyLength;

  get isCurrent(): boolean {
    return workflowInfo().historyLength === this.historyLength;
  }

  /** Updates arrive unasked, and can take the shares of all else. */
  get crowded(): boolean {
    return this.updates > limits.workflowTaskBytes;
  }

  fitsErrand(bytes: number): boolean {
    return !this.crowded && this.errands + bytes <= limits.payloadBytes;
  }

  fitsAnswer(bytes: number): boolean {
    return bytes <= limits.inlineArgsBytes || (!this.crowded && this.answers + bytes <= limits.updateAnswersBytes);
  }

  /** A query's answer can travel with a workflow task. */
  get queryBytes(): number {
    return this.crowded ? limits.stepBytes : limits.queryBytes;
  }
}
