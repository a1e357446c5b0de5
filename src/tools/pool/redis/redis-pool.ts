import type { ExecPlaceError } from '../../../../native/errors.js';
import { type Backend, warn } from '../backend.js';
import { LocalPool } from '../local/local-pool.js';
import type { PoolSettings } from '../options.js';
import { Consumer } from './consumer.js';
import { Link } from './link.js';
import { Submitter } from './submitter.js';

/** One machine's part in a queue: it submits items, and its own processes, if it has any, work on anyone's. */
export class RedisPool implements Backend {
  readonly #link: Link;
  readonly #local: LocalPool | undefined;
  readonly #submitter: Submitter;
  readonly #consumer: Consumer | undefined;

  private constructor(link: Link, queue: string, local: LocalPool | undefined) {
    this.#link = link;
    this.#local = local;
    this.#submitter = new Submitter(link, queue);
    this.#consumer = local && new Consumer(link, queue, local);
  }

  /**
   * Redis comes first, since a module may take minutes to start. `onFailure` is called if this machine can no longer
   * start it.
   */
  static async open(
    settings: PoolSettings,
    { address, queue }: NonNullable<PoolSettings['redis']>,
    onFailure = ({ message }: ExecPlaceError) => warn(`This machine now only submits items. ${message}`),
  ): Promise<RedisPool> {
    const link = await Link.open(address);
    let pool: RedisPool | undefined;
    try {
      const local = settings.devices?.length === 0 ? undefined : await LocalPool.open(settings);
      void local?.failed.then(onFailure);
      pool = new RedisPool(link, queue, local);
      const ready = Promise.all([pool.#submitter.ready(), pool.#consumer?.ready()]);
      await link.whileReachable('Cannot open the queue', ready);
      return pool;
    } catch (error) {
      if (pool) await pool.#free(error);
      else link.close();
      throw error;
    }
  }

  run(item: Uint8Array): Promise<Uint8Array> {
    return this.#submitter.run(item);
  }

  /** If Redis stays away, the pool's own items reject, and the jobs that it holds go to others when their locks expire. */
  async close(): Promise<void> {
    const draining = this.#submitter.drain().then(() => this.#consumer?.close());
    const error = await this.#link
      .whileReachable('The pool closed before the item had a result', draining)
      .then(
        () => undefined,
        (thrown: unknown) => thrown,
      );
    await this.#free(error);
  }

  async #free(error: unknown): Promise<void> {
    const closes = [this.#submitter.close(error), this.#consumer?.close()];
    this.#link.close();
    await Promise.allSettled(closes);
    await this.#local?.close();
  }
}
