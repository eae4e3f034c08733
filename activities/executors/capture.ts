import { limits } from '../../domain/base/limits.js';

/** Read past the limit by this much, so that a secret which straddles the cut is seen whole. */
const OVERRUN_BYTES = 64 * 1024;

/** The start of a stream, in bounded memory. */
export class Capture {
  private readonly chunks: Buffer[] = [];
  private size = 0;

  constructor(private readonly limitBytes: number = limits.responseBytes) {}

  /** Whether further bytes would be dropped. */
  get full(): boolean {
    return this.size >= this.limitBytes + OVERRUN_BYTES;
  }

  add(chunk: Buffer): void {
    if (this.full) return;
    this.chunks.push(chunk);
    this.size += chunk.length;
  }

  bytes(): Buffer {
    return Buffer.concat(this.chunks, Math.min(this.size, this.limitBytes + OVERRUN_BYTES));
  }

  /** The text, redacted first and cut afterwards. */
  read(redact: (text: string) => string, charset = 'utf-8'): { text: string; truncated: boolean } {
    const whole = Buffer.from(redact(decoderFor(charset).decode(this.bytes())));
    // The overrun may itself end in half a secret, and redaction can move that half to before the limit.
    const end = Math.min(this.limitBytes, this.full ? Math.max(0, whole.length - OVERRUN_BYTES) : whole.length);
    // Decoding as a stream holds back a character that the cut has split.
    const text = new TextDecoder().decode(whole.subarray(0, end), { stream: true });
    return { text, truncated: this.full || end < whole.length };
  }
}

function decoderFor(charset: string): { decode(bytes: Uint8Array): string } {
  try {
    return new TextDecoder(charset);
  } catch {
    return new TextDecoder();
  }
}
