import type { Job, JobJson, Worker } from 'bullmq';
import { messageOf } from '../../../../places/describing.js';
import type { LocalPool } from '../local/local-pool.js';
import { replyOfError } from '../wire/replies.js';
import { checkSize, entryOf, itemOf, REPLY_SECONDS, streamOf, submitterOf } from './format.js';
import type { Link } from './link.js';

const WORKER_OPTIONS = {
  // A dead machine's items go to another within about 15 s.
  lockDuration: 10_000,
  stalledInterval: 2000,
  // Items run in child processes, so a stall is never the item's doing. The supervisor finds those that are guilty.
  maxStalledCount: Number.MAX_SAFE_INTEGER,
  runRetryDelay: 1000,
  removeOnComplete: { count: 0 },
  removeOnFail: { count: 0 },
};

/** Takes jobs from the queue for this machine's processes. It is in the parent, so no child can keep a lock from renewal. */
export class Consumer {
  readonly #link: Link;
  readonly #name: string;
  readonly #local: LocalPool;
  readonly #worker: Worker;
  #isReady = false;

  constructor(link: Link, name: string, local: LocalPool) {
    this.#link = link;
    this.#name = name;
    this.#local = local;
    // As many again wait in the backlog. They hide the way to Redis, and are served while suspects hold their own jobs.
    const options = { ...WORKER_OPTIONS, connection: link.client, concurrency: 2 * local.capacity };
    const TolerantWorker = tolerant(link.bullmq.Worker);
    this.#worker = new TolerantWorker(name, (job, token) => this.#process(job, token), options);
    this.#worker.on('error', link.warn).on('failed', (job, error) => link.warn(failureOf(job, error)));
    void local.failed.then(() => this.close());
  }

  async ready(): Promise<void> {
    await this.#worker.waitUntilReady();
    this.#isReady = true;
  }

  /** Takes no more jobs, and finishes those that it has. */
  close(): Promise<void> {
    // Unless it is forced, BullMQ waits for ever for a connection that Redis has never answered.
    return this.#worker.close(!this.#isReady);
  }

  async #process(job: Job, token: string | undefined): Promise<void> {
    const { UnrecoverableError, WaitingError } = this.#link.bullmq;
    let item: Uint8Array;
    try {
      item = itemOf(job.data);
    } catch (error) {
      await this.#answer(job, replyOfError(error));
      throw new UnrecoverableError(messageOf(error));
    }
    const reply = await this.#local.run(item).catch(async () => {
      // This machine can no longer start the module. Another may.
      await job.moveToWait(token);
      throw new WaitingError();
    });
    await this.#answer(job, withinLimit(reply));
  }

  async #answer({ id = '' }: Job, reply: Uint8Array): Promise<void> {
    const submitter = submitterOf(id);
    if (submitter === undefined) return;
    const stream = streamOf(this.#name, submitter);
    const results = await this.#link.client
      .multi()
      .xadd(stream, '*', ...entryOf(id, reply))
      .expire(stream, REPLY_SECONDS)
      .exec()
      // Redis says only that it has discarded the transaction. The command that it refused tells why.
      .catch((error: Error & { previousErrors?: Error[] }) =>
        Promise.reject(error.previousErrors?.[0] ?? error),
      );
    for (const [error] of results ?? []) if (error) throw error;
  }
}

function withinLimit(reply: Uint8Array): Uint8Array {
  try {
    checkSize('result', reply);
    return reply;
  } catch (error) {
    return replyOfError(error);
  }
}

const failureOf = (job: Job | undefined, { message }: Error): Error =>
  new Error(`Dropped the job ${JSON.stringify(job?.id)}. ${message}`);

function tolerant(Base: typeof Worker) {
  return class extends Base {
    /** BullMQ throws as it fetches a job whose data is no JSON, so that job would stall for ever. This lets it fail. */
    protected override createJob(json: JobJson, jobId: string): Job {
      try {
        return super.createJob(json, jobId);
      } catch {
        return super.createJob({ ...json, data: '{}' }, jobId);
      }
    }

    /** BullMQ would ask a Redis that is full or read-only again at once, thousands of times a second. */
    protected override async moveToActive(token: string, name?: string): Promise<Job> {
      try {
        return await super.moveToActive(token, name);
      } catch (error) {
        if (!this.closing) await this.delay(WORKER_OPTIONS.runRetryDelay);
        throw error;
      }
    }
  };
}
