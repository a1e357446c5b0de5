// The urgent tenant, as the main thread sees it. It runs in a Worker: on the main thread it would wait for the
// garbage collections that large images cause, and no partition of the GPU helps against those.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { GpuPlace } from 'execplace';

export interface UrgentSetup {
  /** A place cannot cross to a Worker, but its handle can. */
  readonly context: bigint;
  readonly intervalMs: number;
}

export type UrgentCommand = 'report' | 'stop';

export class UrgentTenant implements AsyncDisposable {
  readonly #worker: Worker;
  readonly #ended: Promise<unknown>;

  private constructor(workerData: UrgentSetup) {
    this.#worker = new Worker(new URL('urgent-worker.js', import.meta.url), { workerData });
    // It rejects with the Worker's error, which the next report throws.
    this.#ended = once(this.#worker, 'exit');
    this.#ended.catch(() => {});
  }

  /** Resolves once requests are being served. */
  static async start(place: GpuPlace, intervalMs: number): Promise<UrgentTenant> {
    const tenant = new UrgentTenant({ context: place.context, intervalMs });
    await tenant.report();
    return tenant;
  }

  /** The latency of each request since the last report, in milliseconds. */
  async report(): Promise<number[]> {
    this.#worker.postMessage('report' satisfies UrgentCommand);
    const [latenciesMs] = (await Promise.race([this.#ended, once(this.#worker, 'message')])) as [number[]];
    return latenciesMs;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#worker.postMessage('stop' satisfies UrgentCommand);
    await this.#ended.catch(() => {});
  }
}
