// The urgent tenant: a steady stream of thumbnails, each an upload, a chain of small kernels and a download.
// It has a scheduler of its own, in the context that it borrows from the main thread.
import { on } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { ExecPlace, Kernel, Scheduler } from 'execplace';
import { readSource } from './source.js';
import type { Picture, UrgentCommand, UrgentSetup } from './urgent.js';

const { context, pictures, thumbnail, intervalMs } = workerData as UrgentSetup;
const { side, factor, passes } = thumbnail;
const place = ExecPlace.fromContext(context);
const scheduler = new Scheduler();
const gpu = scheduler.on(place, { name: 'urgent thumbnail', priority: 1 });
const source = await readSource('thumbnail.cu');
const [blur, shrink] = await Promise.all([
  Kernel.compile({ source, name: 'blur', params: ['int32', 'const uint8*', 'uint8*'] }),
  Kernel.compile({ source, name: 'thumbnail', params: ['int32', 'int32', 'const uint8*', 'uint8*'] }),
]);
const threadsFor = (width: number) => ({ grid: Math.ceil(width ** 2 / 256), block: 256 });
const [eachPixel, eachSmallPixel] = [threadsFor(side * factor), threadsFor(side)];
let sent = 0;

/** Returns how many milliseconds the request took. */
async function request(): Promise<number> {
  const { samples, expected } = pictures[sent++ % pictures.length] as Picture;

  const start = performance.now();
  using picture = scheduler.data(samples);
  using spare = scheduler.data({ dtype: 'uint8', shape: [samples.length] });
  using small = scheduler.data({ dtype: 'uint8', shape: [side, side] });
  let [from, to] = [picture, spare];
  for (let pass = 0; pass < passes; pass++) {
    gpu.launch(blur, eachPixel, side * factor, from.read(), to.write());
    [from, to] = [to, from];
  }
  gpu.launch(shrink, eachSmallPixel, side, factor, from.read(), small.write());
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
await Promise.all([blur.close(), shrink.close()]);
await place.release();
