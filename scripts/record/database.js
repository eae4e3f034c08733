import { existsSync, readFileSync } from 'node:fs';

const LOG_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;

/**
 * A stopped SQLite database as one file. The server never folds its write-ahead log in, whose checksums would not survive
 * an edit, and Node 20 has no SQLite to do it. The format: https://www.sqlite.org/fileformat.html#the_write_ahead_log
 */
export function readDatabase(path) {
  let database = readFileSync(path);
  const log = existsSync(`${path}-wal`) ? readFileSync(`${path}-wal`) : Buffer.alloc(0);
  if (log.length < LOG_HEADER_BYTES) return database;
  const pageBytes = log.readUInt32BE(8);
  const frameBytes = FRAME_HEADER_BYTES + pageBytes;
  const uncommitted = [];
  for (let at = LOG_HEADER_BYTES; at + frameBytes <= log.length; at += frameBytes) {
    const frame = log.subarray(at, at + frameBytes);
    // Frames with other salts are left over from before the last checkpoint.
    if (!frame.subarray(8, 16).equals(log.subarray(16, 24))) break;
    uncommitted.push(frame);
    const pagesAtCommit = frame.readUInt32BE(4);
    if (pagesAtCommit === 0) continue;
    database = Buffer.concat([database], pagesAtCommit * pageBytes);
    for (const one of uncommitted.splice(0))
      one.copy(database, (one.readUInt32BE() - 1) * pageBytes, FRAME_HEADER_BYTES);
  }
  return database;
}
