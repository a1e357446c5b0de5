import { ExecPlace, type Scheduler } from 'execplace';
import type { ExecutorOf } from '../../examples/urgent-model/serve.js';
import type { Loops } from '../harness/protocol.js';
import type { Client } from './client.js';

const HASH = `
  unsigned hash = i + 1;
  for (unsigned round = 0; round < iterations; ++round) {
    hash *= 0x9e3779b1u;
    hash ^= hash >> 15;
  }`;

/**
 * A batch adds a hash of each index to `y`, and then `y` to `z`. So a range of either loop that is lost, doubled or
 * out of order changes `z` for good. The error is the count of wrong words.
 */
export async function openLoopsClient(
  scheduler: Scheduler,
  executorOf: ExecutorOf,
  { length, iterations: count }: Loops,
): Promise<Client> {
  const ordinary = scheduler.on(ExecPlace.device(0));
  const iterations = Uint32Array.of(count);
  const y = scheduler.data({ dtype: 'uint32', shape: [length] });
  const z = scheduler.data({ dtype: 'uint32', shape: [length] });
  await ordinary.parallelFor(length, { y: y.write(), z: z.write() }, 'y[i] = 0; z[i] = 0;').done;

  let batches = 0;
  const client: Client = {
    async request() {
      batches++;
      const scope = scheduler.scope();
      const gpu = executorOf(scope);
      gpu.parallelFor(length, { iterations, y: y.readWrite() }, `${HASH} y[i] += hash;`);
      await gpu.parallelFor(length, { y: y.read(), z: z.readWrite() }, 'z[i] += y[i];').done;
      return scope;
    },
    async finish() {
      const right = scheduler.data({ dtype: 'uint32', shape: [] });
      const factor = Uint32Array.of((batches * (batches + 1)) / 2);
      const args = { iterations, factor, z: z.read(), right: right.reduce('sum') };
      ordinary.parallelFor(length, args, `${HASH} right += z[i] == factor * hash;`);
      const [rightWords = 0] = await right.get();
      for (const data of [y, z, right]) await data.close();
      return Math.abs(length - rightWords);
    },
  };
  // Loading a loop's kernel waits for the whole device, so it must not happen among the requests.
  await (await client.request()).close();
  return client;
}
