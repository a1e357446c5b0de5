import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { checkSize, jobDataOf, jobIdOf, jobIdOfEntry, replyOfEntry, streamOf } from './format.js';
import type { Link } from './link.js';

/** How often it looks for items that Redis has lost. */
const AUDIT_MS = 2000;
const REPLIES_PER_READ = 64;

/** A result that Redis has no room for is lost each time, and its item would run for ever. */
const MOST_LOSSES = 3;
const NO_ROOM = new Error("it may be out of memory, which a worker's warnings would say");

interface Submission {
  readonly item: Uint8Array;
  readonly resolve: (reply: Uint8Array) => void;
  readonly reject: (error: unknown) => void;
  /** Whether Redis has confirmed its job. */
  isAdded: boolean;
  losses: number;
}

/**
 * Adds items to the queue, and collects their replies.
 *
 * Replies come on a stream of this submitter's own, and are deleted only once they are read, so a lost connection loses
 * none. BullMQ's own results would go to every submitter, and stay in the queue's stream of events.
 */
export class Submitter {
  readonly #link: Link;
  readonly #queue: Queue;
  readonly #reader: Redis;
  readonly #id = randomUUID();
  readonly #stream: string;
  /** By job id. */
  readonly #pending = new Map<string, Submission>();
  #serial = 0;
  #onDrained: (() => void) | undefined;
  #isClosed = false;

  constructor(link: Link, name: string) {
    this.#link = link;
    this.#queue = new link.bullmq.Queue(name, { connection: link.client }).on('error', link.warn);
    this.#reader = link.duplicate();
    this.#stream = streamOf(name, this.#id);
    void this.#collect();
  }

  async ready(): Promise<void> {
    await this.#queue.waitUntilReady();
  }

  run(item: Uint8Array): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      checkSize('item', item);
      const jobId = jobIdOf(this.#id, this.#serial++);
      const submission = { item, resolve, reject, isAdded: false, losses: 0 };
      this.#pending.set(jobId, submission);
      void this.#add(jobId, submission);
    });
  }

  /** Waits for every reply, and removes the stream. */
  async drain(): Promise<void> {
    if (this.#pending.size > 0) {
      await new Promise<void>((resolve) => {
        this.#onDrained = resolve;
      });
    }
    await this.#link.client.del(this.#stream);
  }

  /** Rejects the items that have no reply yet. */
  async close(error: unknown): Promise<void> {
    this.#isClosed = true;
    for (const jobId of this.#pending.keys()) this.#take(jobId)?.reject(error);
    await this.#queue.close();
  }

  #take(jobId: string): Submission | undefined {
    const submission = this.#pending.get(jobId);
    this.#pending.delete(jobId);
    if (this.#pending.size === 0) this.#onDrained?.();
    return submission;
  }

  /** BullMQ ignores a job whose id it has already, so the client may send this twice. */
  async #add(jobId: string, submission: Submission): Promise<void> {
    submission.isAdded = false;
    try {
      await this.#queue.add('item', jobDataOf(submission.item), { jobId });
      submission.isAdded = true;
    } catch (error) {
      this.#take(jobId)?.reject(this.#link.errorOf('Cannot add the item to the queue', error));
    }
  }

  async #collect(): Promise<void> {
    for (let auditAt = performance.now() + AUDIT_MS; !this.#isClosed; ) {
      try {
        await this.#read(AUDIT_MS);
        if (performance.now() < auditAt) continue;
        await this.#addLostItems();
        auditAt = performance.now() + AUDIT_MS;
      } catch (error) {
        this.#link.warn(error);
        await sleep(AUDIT_MS, undefined, { ref: false });
      }
    }
  }

  /** Settles the items whose replies come within the time. Returns whether more may be waiting. */
  async #read(waitMs: number): Promise<boolean> {
    const stream = this.#stream;
    const streams = await this.#reader.xreadBuffer(
      'COUNT',
      REPLIES_PER_READ,
      'BLOCK',
      waitMs,
      'STREAMS',
      stream,
      0,
    );
    const entries = streams?.[0]?.[1] ?? [];
    for (const [, entry] of entries) {
      // An item that ran twice has two replies, and the second finds no submission.
      const submission = this.#take(jobIdOfEntry(entry));
      try {
        submission?.resolve(replyOfEntry(entry));
      } catch (error) {
        submission?.reject(error);
      }
    }
    if (entries.length > 0) await this.#reader.xdel(stream, ...entries.map(([id]) => id));
    return entries.length === REPLIES_PER_READ;
  }

  /**
   * A worker adds the reply before it finishes the job. So an item with no job and, after that, no reply is lost: Redis
   * has restarted without it, or its reply was refused or has expired.
   */
  async #addLostItems(): Promise<void> {
    const added = [...this.#pending].filter(([, { isAdded }]) => isAdded);
    const exists = await Promise.all(added.map(([jobId]) => this.#reader.exists(this.#queue.toKey(jobId))));
    const gone = added.filter((_, index) => !exists[index]);
    while (gone.some(([jobId]) => this.#pending.has(jobId)) && (await this.#read(1)));
    for (const [jobId, submission] of gone) {
      if (!this.#pending.has(jobId)) continue;
      if (++submission.losses < MOST_LOSSES) void this.#add(jobId, submission);
      else
        this.#take(jobId)?.reject(
          this.#link.errorOf(`The item or its result was lost ${MOST_LOSSES} times`, NO_ROOM),
        );
    }
  }
}
