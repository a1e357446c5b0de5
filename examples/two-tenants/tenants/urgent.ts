// The urgent tenant, as the main thread sees it. It runs in a Worker: on the main thread it would wait for the
// garbage collections that large images cause, and no partition of the GPU helps against those.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { GpuPlace } from 'execplace';
import { referenceThumbnail } from '../check/reference.js';
import type { Settings, Thumbnail } from '../settings.js';

export interface Picture {
  readonly samples: Uint8Array;
  readonly expected: Uint8Array;
}

/** Requests take these in turn, so that a stale result cannot pass for the right one. */
export function makePictures({ thumbnail }: Settings): Picture[] {
  return Array.from({ length: 5 }, () => {
    const samples = Uint8Array.from(randomBytes((thumbnail.side * thumbnail.factor) ** 2));
    return { samples, expected: referenceThumbnail(samples, thumbnail) };
  });
}

export interface UrgentSetup {
  /** A place cannot cross to a Worker, but its handle can. */
  readonly context: bigint;
  readonly pictures: readonly Picture[];
  readonly thumbnail: Thumbnail;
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
  static async start(
    place: GpuPlace,
    pictures: readonly Picture[],
    settings: Settings,
  ): Promise<UrgentTenant> {
    const { thumbnail, urgentIntervalMs: intervalMs } = settings;
    const tenant = new UrgentTenant({ context: place.context, pictures, thumbnail, intervalMs });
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
