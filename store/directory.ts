import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, CountersignError, messageOf } from '../domain/fault.js';
import type { Store } from './store.js';

const fsync = promisify(fs.fsync);
const fdatasync = promisify(fs.fdatasync);
const writeFile = promisify(fs.writeFile);

/** Below this, a call that blocks is quicker than a trip through the thread pool. */
const SMALL_BYTES = 64 * 1024;

const hashed = (text: string): string => createHash('sha256').update(text).digest('hex');

/** A store in a folder. A value is written aside, flushed, and then linked into place: `link` fails if the name exists. */
export class DirectoryStore implements Store {
  private readonly made = new Set<string>();
  private readonly flushes = new Map<string, Promise<void>>();
  private isFolder = false;

  constructor(private readonly root: string) {}

  async putIfAbsent(collection: string, name: string, value: Uint8Array): Promise<boolean> {
    const folder = this.folderOf(collection);
    const path = join(folder, hashed(name));
    try {
      const won = !fs.existsSync(path) && (await this.create(path, value));
      // A loser flushes too: it goes on to rely on a name that the winner may not have made durable yet.
      await this.flush(folder);
      return won;
    } catch (error) {
      return this.fail(error);
    }
  }

  async get(collection: string, name: string): Promise<Uint8Array | undefined> {
    const path = join(this.folderOf(collection), hashed(name));
    try {
      // Most reads find nothing, and an exception for each is dear.
      if (this.isFolder && !fs.statSync(path, { throwIfNoEntry: false })) return undefined;
      const value = await read(path);
      this.isFolder ||= value !== undefined;
      return value;
    } catch (error) {
      return this.fail(error);
    }
  }

  async *list(collection: string): AsyncIterable<Uint8Array> {
    const folder = this.folderOf(collection);
    try {
      for await (const entry of await fs.promises.opendir(folder)) {
        const value = /^[0-9a-f]{64}$/.test(entry.name) ? await read(join(folder, entry.name)) : undefined;
        if (value) yield value;
      }
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') this.fail(error);
    }
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private fail(error: unknown): never {
    const help = 'Check that it is a folder that we may write, on a disk that has room and supports hard links.';
    throw new CountersignError('unavailable', `cannot use the store at ${this.root}: ${messageOf(error)}`, help);
  }

  private folderOf(collection: string): string {
    const kind = /^[a-z]{1,32}/.exec(collection)?.[0] ?? 'other';
    return join(this.root, kind, hashed(collection).slice(0, 32));
  }

  private async create(path: string, value: Uint8Array): Promise<boolean> {
    await this.make(dirname(path));
    const draft = `${path}.${randomUUID()}.draft`;
    const file = fs.openSync(draft, 'wx', 0o600);
    try {
      if (value.length <= SMALL_BYTES) fs.writeFileSync(file, value);
      else await writeFile(file, value);
      await fdatasync(file);
      fs.linkSync(draft, path);
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      throw error;
    } finally {
      fs.closeSync(file);
      fs.unlinkSync(draft);
    }
  }

  private async make(folder: string): Promise<void> {
    if (this.made.has(folder)) return;
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    await Promise.all([dirname(folder), this.root, dirname(this.root)].map((parent) => this.flush(parent)));
    this.made.add(folder);
  }

  /** Makes a folder's entries durable. Callers in one turn of the event loop share one flush. */
  private flush(folder: string): Promise<void> {
    let flush = this.flushes.get(folder);
    if (!flush) {
      flush = new Promise<void>((resolve) => setImmediate(resolve)).then(async () => {
        this.flushes.delete(folder);
        // Windows cannot open a folder, and NTFS journals its entries anyway.
        if (process.platform === 'win32') return;
        const handle = fs.openSync(folder, 'r');
        await fsync(handle).finally(() => fs.closeSync(handle));
      });
      this.flushes.set(folder, flush);
    }
    return flush;
  }
}

/** Only "no such file" means absent. `throwIfNoEntry` would say the same of a store that is not a folder. */
async function read(path: string): Promise<Uint8Array | undefined> {
  try {
    return fs.statSync(path).size <= SMALL_BYTES ? fs.readFileSync(path) : await fs.promises.readFile(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
