import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { ExecPlace } from 'execplace';
import koffi from 'koffi';
import type { Server } from './server.js';

export const GAUGES = ['RSS', 'V8 heap', 'hostBytes', 'deviceBytes', 'device, by the driver'] as const;

/** In bytes. */
export type Reading = Record<(typeof GAUGES)[number], number>;

const SIMULATOR = new URL('../../../build/Release/libexecplace_simulator.so', import.meta.url);

let getInfo: ((free: BigUint64Array, total: BigUint64Array) => number) | undefined;

/** Unlike the schedulers' own counts, this takes in graphs, streams and events, and other processes too. */
function usedOnDevice(): number {
  const path = process.env.EXECPLACE_DRIVER === 'simulator' ? fileURLToPath(SIMULATOR) : 'libcuda.so.1';
  getInfo ??= koffi.load(path).func('int cuMemGetInfo_v2(void*, void*)');
  const [free, total] = [new BigUint64Array(1), new BigUint64Array(1)];
  const result = ExecPlace.device(0).activate(() => getInfo?.(free, total));
  if (result !== 0) throw new Error(`cuMemGetInfo gave ${result}.`);
  return Number(total[0]) - Number(free[0]);
}

/** Nothing is trimmed, so caches that grow count as growth. */
export async function readGauges(server: Server): Promise<Reading> {
  const { gc } = globalThis;
  if (!gc) throw new Error('The soak needs node --expose-gc, as `npm run soak` gives it.');
  gc();
  // Finalizers run between the two collections, and what they let go of goes in the second.
  await setImmediate();
  gc();
  const { rss, heapUsed } = process.memoryUsage();
  const [hostBytes, deviceBytes] = [server.total('hostBytes'), server.total('deviceBytes')];
  return { RSS: rss, 'V8 heap': heapUsed, hostBytes, deviceBytes, 'device, by the driver': usedOnDevice() };
}
