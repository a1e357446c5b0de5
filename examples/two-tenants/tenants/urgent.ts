// The urgent tenant: a steady stream of small thumbnails, each an upload, a kernel and a download.
import { randomBytes } from 'node:crypto';
import { type GpuPlace, Kernel, type Scheduler } from 'execplace';
import { referenceThumbnail } from '../check/reference.js';
import { readSource } from './source.js';

const SIDE = 32;
const FACTOR = 4;

export type Thumbnail = Awaited<ReturnType<typeof compileThumbnail>>;

export async function compileThumbnail() {
  const kernel = await Kernel.compile({
    source: await readSource('thumbnail.cu'),
    name: 'thumbnail',
    params: ['int32', 'int32', 'const uint8*', 'uint8*'],
  });
  // Requests take these in turn, so that a stale result cannot pass for the right one.
  const pictures = Array.from({ length: 31 }, () => {
    const samples: Uint8Array = randomBytes((SIDE * FACTOR) ** 2);
    return { samples, expected: referenceThumbnail(samples, SIDE, FACTOR) };
  });
  return { kernel, pictures };
}

/** Sends requests by the clock, and not when the last is answered, so that a slow spell gets its share. */
export class UrgentRequests implements AsyncDisposable {
  readonly #timer: NodeJS.Timeout;
  readonly #pending = new Set<Promise<unknown>>();
  readonly #latenciesMs: number[] = [];
  #failure: unknown;

  constructor(scheduler: Scheduler, place: GpuPlace, thumbnail: Thumbnail, intervalMs: number) {
    let sent = 0;
    const send = () => this.#track(request(scheduler, place, thumbnail, sent++));
    send();
    this.#timer = setInterval(send, intervalMs);
  }

  /** Waits for the last answers. Gives every request's latency, or throws the first failure. */
  async stop(): Promise<number[]> {
    await this[Symbol.asyncDispose]();
    if (this.#failure) throw this.#failure;
    return this.#latenciesMs;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#pending);
  }

  #track(latency: Promise<number>): void {
    const tracked = latency
      .then((ms) => this.#latenciesMs.push(ms))
      .catch((error: unknown) => {
        this.#failure ??= error;
      })
      .finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }
}

/** Returns how many milliseconds the request took. */
async function request(
  scheduler: Scheduler,
  place: GpuPlace,
  { kernel, pictures }: Thumbnail,
  index: number,
) {
  const { samples, expected } = pictures[index % pictures.length] as (typeof pictures)[number];

  const start = performance.now();
  using picture = scheduler.data(samples);
  using small = scheduler.data({ dtype: 'uint8', shape: [SIDE, SIDE] });
  const gpu = scheduler.on(place, { name: 'urgent thumbnail', priority: 1 });
  gpu.launch(kernel, { grid: SIDE ** 2 / 256, block: 256 }, SIDE, FACTOR, picture.read(), small.write());
  const result = await small.get();
  const latency = performance.now() - start;

  if (Buffer.compare(result, expected) !== 0)
    throw new Error('An urgent thumbnail differs from the reference');
  return latency;
}
