import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { ExecPlaceError } from '../../../../native/errors.js';
import { messageOf } from '../../../../places/describing.js';
import { warn } from '../backend.js';
import type { RedisAddress } from './address.js';

/** How long opening and closing wait for an answer from Redis. */
const PATIENCE_MS = 5000;
const RECONNECT_MS = 250;

type BullMq = typeof import('bullmq');

/** A pool's connections to Redis. Once open they reconnect for ever, and commands wait meanwhile. */
export class Link {
  readonly bullmq: BullMq;
  /** For commands that do not block. BullMQ shares it. */
  readonly client: Redis;
  /** For pings, which on `client` would wait behind every item that it has yet to send. */
  readonly #probe: Redis;
  readonly #address: RedisAddress;
  readonly #clients: Redis[] = [];
  /** What has been warned of since Redis was last reached. */
  readonly #warnings = new Set<string>();
  #isClosed = false;

  private constructor(bullmq: BullMq, client: Redis, address: RedisAddress) {
    this.bullmq = bullmq;
    this.client = client;
    this.#address = address;
    // `client` reports the same errors.
    this.#probe = client.duplicate().on('error', () => {});
    this.#clients.push(client, this.#probe);
  }

  static async open(address: RedisAddress): Promise<Link> {
    const [bullmq, { Redis }] = await importPeers();
    const client = new Redis({
      ...address.connectionOptions(),
      maxRetriesPerRequest: null,
      retryStrategy: () => RECONNECT_MS,
      // A socket that is being closed has nothing more to say, and its timer would keep the process alive.
      disconnectTimeout: 0,
    });
    const link = new Link(bullmq, client, address);
    try {
      await inTime(new Promise((resolve, reject) => client.once('ready', resolve).on('error', reject)));
    } catch (error) {
      link.close();
      throw link.errorOf('Cannot connect', error);
    }
    client.on('error', link.warn).on('ready', () => link.#warnings.clear());
    return link;
  }

  /** A further connection, for a command that blocks. */
  duplicate(): Redis {
    const client = this.client.duplicate().on('error', this.warn);
    this.#clients.push(client);
    return client;
  }

  /** It has no cause, since the client's errors hold the arguments of commands. */
  errorOf(lead: string, error: unknown): ExecPlaceError {
    // A host with several addresses fails with an AggregateError, which has no message.
    const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    const { label, withoutPassword } = this.#address;
    return new ExecPlaceError('REDIS_ERROR', `${lead} (Redis at ${label}): ${withoutPassword(reason)}`);
  }

  readonly warn = (error: unknown): void => {
    const { message } = this.errorOf('The queue has trouble', error);
    if (this.#isClosed || this.#warnings.has(message)) return;
    // Some messages name a job, so there may be any number.
    if (this.#warnings.size >= 100) this.#warnings.clear();
    this.#warnings.add(message);
    warn(message);
  };

  /** Waits for the work, but rejects once Redis has not answered for a while. */
  async whileReachable<Value>(lead: string, work: Promise<Value>): Promise<Value> {
    let isWatching = true;
    const watch = async (): Promise<Value> => {
      while (isWatching)
        await inTime(this.#probe.ping()).then(() => sleep(RECONNECT_MS, undefined, { ref: false }));
      return work;
    };
    try {
      return await Promise.race([work, watch()]);
    } catch (error) {
      throw this.errorOf(lead, error);
    } finally {
      isWatching = false;
    }
  }

  /** Rejects the commands that are waiting. */
  close(): void {
    this.#isClosed = true;
    for (const client of this.#clients) client.disconnect();
  }
}

async function importPeers(): Promise<[BullMq, { Redis: typeof Redis }]> {
  try {
    return await Promise.all([import('bullmq'), import('ioredis')]);
  } catch (cause) {
    const message = `Redis needs two more packages: npm install bullmq@6 ioredis@6. ${messageOf(cause)}`;
    throw new ExecPlaceError('UNSUPPORTED', message, { cause });
  }
}

function inTime<Value>(answer: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const expire = () => reject(new Error(`no answer for ${PATIENCE_MS / 1000} s`));
    // If this event loop was blocked, the answer may be waiting. Sockets are read before immediates run.
    const timer = setTimeout(() => setImmediate(expire), PATIENCE_MS);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
    timer.unref();
  });
}
