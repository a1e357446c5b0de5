// The captures that each place runtime keeps.
import { LRUCache } from 'lru-cache';
import type { DataAccess } from '../../../core/data/logical-data.js';
import type { PlaceRuntime, Tenant } from '../../../device/streams/place-runtime.js';
import type { GpuSubmitContext } from '../../../work/tasks/submit-context.js';
import type { BoundFunction } from '../function.js';
import { Capture } from './capture.js';
import { type Region, type Signature, signatureOf } from './regions.js';

/** Beyond this many, the one that was used longest ago is closed. */
const MOST_CAPTURES = 32;

interface Entry {
  readonly capture: Capture;
  readonly tenant: Tenant;
  readonly key: string;
  readonly signature: Signature;
}

const caches = new WeakMap<PlaceRuntime, LRUCache<Capture, Entry>>();

export function captureFor(
  context: GpuSubmitContext,
  bound: BoundFunction,
  declared: readonly DataAccess[],
  regions: readonly Region[],
): Capture {
  const { tenant } = context;
  const { key } = bound;
  const cache = cacheOf(tenant.placeRuntime);
  const signature = signatureOf(declared, regions);
  const found = cache.find(
    (entry) =>
      entry.key === key &&
      entry.tenant === tenant &&
      entry.signature.length === signature.length &&
      entry.signature.every((item, index) => item === signature[index]),
  );
  if (found) return found.capture;
  const capture: Capture = new Capture(context, bound, () => cache.delete(capture));
  cache.set(capture, { capture, tenant, key, signature });
  return capture;
}

function cacheOf(runtime: PlaceRuntime): LRUCache<Capture, Entry> {
  let cache = caches.get(runtime);
  if (!cache) {
    cache = new LRUCache({
      max: MOST_CAPTURES,
      disposeAfter: (_, capture, reason) => void (reason === 'evict' && capture.close()),
    });
    caches.set(runtime, cache);
  }
  return cache;
}
