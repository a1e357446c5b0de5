// What a pool stores in Redis. Machines with different releases share it, so any change needs a new version.
import { ExecPlaceError } from '../../../../native/errors.js';
import { show } from '../../../../places/describing.js';
import { checkLength, invalid } from '../../../../places/validation.js';

const VERSION = 1;

/** Of an encoded item, and of a reply. Redis serves nobody else while it handles one. */
const MOST_BYTES = 2 ** 26;

/** How long a submitter's stream outlasts the last reply that was added to it. */
export const REPLY_SECONDS = 600;

/** A job's data, which BullMQ stores as JSON. */
export interface JobData {
  readonly version: number;
  /** In base64. */
  readonly item: string;
}

export function checkSize(name: string, { length }: Uint8Array): void {
  checkLength(`Through Redis, the ${name}`, length, MOST_BYTES, 'bytes');
}

export function jobDataOf(item: Uint8Array): JobData {
  return { version: VERSION, item: bufferOf(item).toString('base64') };
}

export function itemOf(data: unknown): Uint8Array {
  const { version, item }: Partial<JobData> = Object(data);
  checkVersion('item', version);
  if (typeof item !== 'string') throw invalid("A job's item", 'a string', item);
  const bytes = Buffer.from(item, 'base64');
  checkSize('item', bytes);
  return bytes;
}

/** The id tells whom to answer, so even a job of an unknown version gets its error. `submitter` is a UUID. */
export const jobIdOf = (submitter: string, serial: number): string => `${submitter}_${serial}`;

/** Undefined for a job that no pool has added. */
export const submitterOf = (jobId: string): string | undefined => /^([\da-f-]{36})_\d+$/.exec(jobId)?.[1];

/** The key of the stream that holds one submitter's unread replies. */
export const streamOf = (queue: string, submitter: string): string => `execplace:${queue}:${submitter}`;

/** An entry of that stream, as names and values in turn. */
export function entryOf(jobId: string, reply: Uint8Array): (string | Buffer)[] {
  return ['job', jobId, 'version', `${VERSION}`, 'reply', bufferOf(reply)];
}

export const jobIdOfEntry = (entry: readonly Buffer[]): string => String(entry[1]);

export function replyOfEntry(entry: readonly Buffer[]): Uint8Array {
  checkVersion('reply', Number(String(entry[3])));
  return entry[5] ?? new Uint8Array();
}

function checkVersion(name: string, version: unknown): void {
  if (version === VERSION) return;
  const message = `The ${name} has format version ${show(version)}, but this execplace reads only ${VERSION}`;
  throw new ExecPlaceError('UNSUPPORTED', message);
}

const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, length);
