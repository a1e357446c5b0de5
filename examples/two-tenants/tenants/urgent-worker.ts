// The urgent tenant: a steady stream of small thumbnails, each an upload, a kernel and a download.
// It has a scheduler of its own, in the context that it borrows from the main thread.
import { randomBytes } from 'node:crypto';
import { on } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { ExecPlace, Kernel, Scheduler } from 'execplace';
import { referenceThumbnail } from '../check/reference.js';
import { readSource } from './source.js';
import type { UrgentCommand, UrgentSetup } from './urgent.js';

const SIDE = 32;
const FACTOR = 4;

const { context, intervalMs } = workerData as UrgentSetup;
const place = ExecPlace.fromContext(context);
const scheduler = new Scheduler();
const gpu = scheduler.on(place, { name: 'urgent thumbnail', priority: 1 });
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
let sent = 0;

/** Returns how many milliseconds the request took. */
async function request(): Promise<number> {
  const { samples, expected } = pictures[sent++ % pictures.length] as (typeof pictures)[number];

  const start = performance.now();
  using picture = scheduler.data(samples);
  using small = scheduler.data({ dtype: 'uint8', shape: [SIDE, SIDE] });
  gpu.launch(kernel, { grid: SIDE ** 2 / 256, block: 256 }, SIDE, FACTOR, picture.read(), small.write());
  const result = await small.get();
  const latency = performance.now() - start;

  if (Buffer.compare(result, expected) !== 0)
    throw new Error('An urgent thumbnail differs from the reference');
  return latency;
}

// Requests go out by the clock, and not when the last is answered, so that a slow spell gets its share.
const requests = [request()];
const timer = setInterval(() => requests.push(request()), intervalMs);

const port = parentPort as MessagePort;
for await (const [command] of on(port, 'message') as AsyncIterable<[UrgentCommand]>) {
  if (command === 'stop') break;
  port.postMessage(await Promise.all(requests.splice(0)));
}

clearInterval(timer);
await scheduler.close();
await kernel.close();
await place.release();
