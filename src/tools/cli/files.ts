// The files that a command reads and writes. Each failure names the path and its cause.
import { constants, createReadStream } from 'node:fs';
import { access, mkdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { type ErrorCode, ExecPlaceError } from '../../../native/errors.js';
import { invalid } from '../../../places/validation.js';
import { FORMAT } from '../lab/result/result.js';

/** A file that a sweep wrote is recognised by a marker within this many bytes of its start. */
const HEAD_LENGTH = 200;
const JSON_MARKER = new RegExp(`"format"\\s*:\\s*"${FORMAT}"`);
const PAGE_MARKER = new RegExp(`<meta name="generator" content="${FORMAT}"`);

/** A trial of a million requests takes under 10 MiB. */
const MOST_FILE_BYTES = 2 ** 28;

function failure(code: ErrorCode, prefix: string, cause: unknown): ExecPlaceError {
  const { errno = 0, message } = cause as NodeJS.ErrnoException;
  return new ExecPlaceError(code, `${prefix}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`, { cause });
}

function readStart(path: string, bytes: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: bytes - 1, highWaterMark: 2 ** 20 }));
}

/** Reads UTF-8, with or without a byte order mark. */
export async function readText(path: string): Promise<string> {
  try {
    // A pipe or a device has no size, so the reading is bounded too.
    const bytes = (await stat(path)).size <= MOST_FILE_BYTES && (await readStart(path, MOST_FILE_BYTES + 1));
    if (!bytes || bytes.length > MOST_FILE_BYTES)
      throw new Error(`it is too large. The limit is ${MOST_FILE_BYTES / 2 ** 20} MiB`);
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw failure('INVALID_ARGUMENT', `Cannot read ${path}`, cause);
  }
}

/** The path without a `.json` or `.html` extension. */
export function stemOf(path: string): string {
  const stem = path.replace(/\.(json|html)$/i, '');
  if (/(^|\/)\.{0,2}$/.test(stem)) throw invalid('--out', "a path that ends in a file's name", path);
  return stem;
}

/** An output file. It is checked to be writable up front, before there is anything to write. */
export class Output {
  readonly path: string;
  /** `path`, with symbolic links resolved. */
  readonly #target: string;
  readonly #tempPath: string;

  private constructor(path: string, target: string) {
    this.path = path;
    this.#target = target;
    this.#tempPath = join(dirname(target), `.${basename(target)}.${process.pid}`);
  }

  /** Makes the folder. Refuses to replace any file but an earlier sweep's output of the same kind. */
  static async prepare(path: string): Promise<Output> {
    try {
      await mkdir(dirname(path), { recursive: true }).catch((error) => {
        // A file is in the way, which the probe below reports more clearly.
        if (error.code !== 'EEXIST') throw error;
      });
      const existing = await realpath(path).catch(() => undefined);
      if (existing) await checkReplaceable(existing, path.endsWith('.json') ? JSON_MARKER : PAGE_MARKER);
      const output = new Output(path, existing ?? path);
      await writeFile(output.#tempPath, '');
      await rm(output.#tempPath);
      return output;
    } catch (cause) {
      throw failure('INVALID_ARGUMENT', `Cannot write ${path}`, cause);
    }
  }

  /** Replaces the file atomically, so that a failure leaves its earlier contents whole. */
  async write(text: string): Promise<void> {
    try {
      await writeFile(this.#tempPath, text);
      await rename(this.#tempPath, this.#target);
    } catch (cause) {
      await rm(this.#tempPath, { force: true }).catch(() => {});
      throw failure('TASK_FAILED', `Cannot write ${this.path}`, cause);
    }
  }
}

async function checkReplaceable(path: string, marker: RegExp): Promise<void> {
  const head = (await stat(path)).isFile() && (await readStart(path, HEAD_LENGTH)).toString();
  if (head === false || (head !== '' && !marker.test(head))) {
    throw new Error('it exists, and no sweep made it as this output. Move it, or choose another --out');
  }
  await access(path, constants.W_OK);
}
