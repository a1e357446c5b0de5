// Compiles off the event loop, a few at a time, and remembers the latest results.
import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';
import { addon, type Compiled, type HostKernelInfo, type KernelSource } from '../../../native/binding.js';
import { hasCode } from '../../../native/errors.js';

const MOST_CACHED = 128;

const queue = new PQueue({ concurrency: availableParallelism() });

/** The least recently used first. It holds promises, so that two callers share one compilation. */
const cache = new Map<string, Promise<unknown>>();

function cached<Result>(
  target: string,
  source: KernelSource,
  compile: () => Promise<Result>,
): Promise<Result> {
  const key = JSON.stringify([target, source]);
  let result = cache.get(key) as Promise<Result> | undefined;
  if (!result) {
    result = queue.add(compile);
    // Any other cause may pass.
    result.catch((error) => hasCode(error, 'COMPILE_FAILED') || cache.delete(key));
  }
  cache.delete(key);
  cache.set(key, result);
  for (const oldest of cache.keys()) {
    if (cache.size <= MOST_CACHED) break;
    cache.delete(oldest);
  }
  return result;
}

export function compileForDevice(source: KernelSource, capability: number): Promise<Compiled> {
  return cached(`sm_${capability}`, source, () => addon.compile(source, capability));
}

/** Kernels with the same source share the result, so it is left to the garbage collector. */
export function compileForHost(source: KernelSource): Promise<HostKernelInfo> {
  return cached('host', source, () => addon.buildForHost(source));
}
