// The captures that each place runtime keeps.
import { LRUCache } from 'lru-cache';
import type { DataAccess } from '../../../core/data/logical-data.js';
import type { PlaceRuntime } from '../../../device/streams/place-runtime.js';
import type { GpuSubmitContext } from '../../../work/tasks/submit-context.js';
import type { BoundFunction } from '../function.js';
import { Capture } from './capture.js';
import { type Region, signatureOf } from './regions.js';

/** Beyond this many, the one that was used longest ago is closed. */
const MOST_CAPTURES = 32;

const caches = new WeakMap<PlaceRuntime, LRUCache<string, Capture>>();

export function captureFor(
  context: GpuSubmitContext,
  bound: BoundFunction,
  declared: readonly DataAccess[],
  regions: readonly Region[],
): Capture {
  const { placeRuntime, urgency } = context.tenant;
  const cache = cacheOf(placeRuntime);
  const key = `${urgency} ${bound.key}${signatureOf(declared, regions)}`;
  let capture = cache.get(key);
  if (!capture) {
    capture = new Capture(context, bound, () => cache.peek(key) === capture && cache.delete(key));
    cache.set(key, capture);
  }
  return capture;
}

function cacheOf(runtime: PlaceRuntime): LRUCache<string, Capture> {
  let cache = caches.get(runtime);
  if (!cache) {
    cache = new LRUCache({
      max: MOST_CAPTURES,
      disposeAfter: (capture, _, reason) => void (reason === 'evict' && capture.close()),
    });
    caches.set(runtime, cache);
  }
  return cache;
}
