// Compiles off the event loop, a few at a time, and remembers the latest results.
import { availableParallelism } from 'node:os';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import { addon, type Compiled, type HostKernelInfo, type KernelSource } from '../../../native/binding.js';
import { hasCode } from '../../../native/errors.js';

const MOST_CACHED = 128;

const queue = new PQueue({ concurrency: availableParallelism() });

/** It holds promises, so that two callers share one compilation. */
const cache = new LRUCache<string, Promise<unknown>>({ max: MOST_CACHED });

function cached<Result>(
  target: string,
  source: KernelSource,
  compile: () => Promise<Result>,
): Promise<Result> {
  const key = JSON.stringify([target, source]);
  let result = cache.get(key) as Promise<Result> | undefined;
  if (!result) {
    result = queue.add(compile);
    cache.set(key, result);
    // An error in the source stays. Any other cause, such as a lack of memory, may pass.
    result.catch((error) => hasCode(error, 'COMPILE_FAILED') || cache.delete(key));
  }
  return result;
}

export function compileForDevice(source: KernelSource, capability: number): Promise<Compiled> {
  return cached(`sm_${capability}`, source, () => addon.compile(source, capability));
}

/** Kernels with the same source share the result, so none of them unloads it: the garbage collector does. */
export function compileForHost(source: KernelSource): Promise<HostKernelInfo> {
  return cached('host', source, () => addon.buildForHost(source));
}
